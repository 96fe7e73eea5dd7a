# @package _global_
# Steamboat Geyser, Yellowstone, over the period of doi:10.1029/2024JH000569.
# Fetches station YNM from EarthScope and the major eruptions from GeyserTimes.
# EarthScope does not allow polling: to monitor, add site.waveforms=SDS_ARCHIVE and site.inventory.
site:
  name: steamboat
  tags: [geyser]
  start: "2018-03-01"
  end: "2019-01-01"
  channel: WY.YNM.*.HHZ
  fdsn:
    service: EARTHSCOPE
  geysertimes:
    geyser: "163"
  source: Steamboat
  majors_only: true
ingest:
  preset: papers
scales:
  interval: 1min
  window: 24h
  horizon: 18h
