// Everything that depends on the present is worked out here, so that it stays true when the monitor is dead.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const writtenTitle = document.title;

function ageWords(milliseconds) {
  const minutes = Math.round(Math.abs(milliseconds) / 60000);
  if (minutes === 0) return "just now";
  const hours = minutes / 60;
  const size = minutes < 120 ? `${minutes} min` : hours < 48 ? `${hours.toFixed(1)} h` : `${(hours / 24).toFixed(1)} days`;
  return milliseconds > 0 ? `${size} ago` : `in ${size}`;
}

function showLocalTimes() {
  const parts = {weekday: "short", day: "numeric", month: "short", hour: "2-digit", minute: "2-digit", hourCycle: "h23"};
  for (const element of all("time")) {
    const time = new Date(element.dateTime);
    const far = Math.abs(time - Date.now()) > 150 * 86400000;
    element.textContent = time.toLocaleString("en-GB", far ? {...parts, weekday: undefined, year: "numeric"} : parts);
  }
  const zone = new Intl.DateTimeFormat("en-GB", {timeZoneName: "shortOffset"});
  const offset = zone.formatToParts(new Date()).find(part => part.type === "timeZoneName").value;
  document.getElementById("zone").textContent =
    `Times in ${zone.resolvedOptions().timeZone}, ${offset.replace("GMT", "UTC").replace("-", "\u2212")}.`;
}

function tick() {
  let alerts = 0, silent = 0;
  for (const site of all(".site")) {
    const now = Date.now() + 1000 * site.dataset.offset;  // a replay's clock runs on from the time that was set
    const expired = now > Date.parse(site.dataset.expires);
    for (const part of all(".if-current", site)) part.hidden = expired;
    for (const part of all(".if-expired", site)) part.hidden = !expired;
    for (const part of all("[data-after]", site)) part.hidden = now < Date.parse(part.dataset.after);
    for (const part of all(".age", site)) part.textContent = ageWords(now - Date.parse(part.dataset.time));
    if (site.dataset.expiredTitle) document.title = expired ? site.dataset.expiredTitle : writtenTitle;

    const alert = site.dataset.alert === "1", blind = expired || site.dataset.state === "no_forecast";
    site.style.order = alert ? 0 : blind ? 2 : site.dataset.state === "erupting" ? 1 : 3;
    if (site.dataset.replay === "0") [alerts, silent] = [alerts + alert, silent + blind];
  }
  if (document.getElementById("overview")) {
    const parts = [alerts && `${alerts} in ALERT`, silent && `${silent} with NO FORECAST`, all("h1")[0].textContent];
    document.title = parts.filter(Boolean).join(" · ");
  }
}

tick();
setInterval(tick, 5000);
document.addEventListener("visibilitychange", tick);
showLocalTimes();
