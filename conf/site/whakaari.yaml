# @package _global_
# Whakaari / White Island, New Zealand, with its five eruptions of 2011 to 2019.
# Fetches station WIZ from GeoNet. It closed on 2023-12-01, so this preset cannot be monitored.
site:
  name: whakaari
  tags: [phreatic]
  start: "2011-01-01"
  end: "2020-01-01"
  channel: NZ.WIZ.10.HHZ
  fdsn:
    service: GEONET
    settle: 10d  # GeoNet's archive runs 7 days behind.
  eruptions:
    - "2012-08-04T16:52:00Z"
    - "2013-08-19T22:23:00Z"
    - "2013-10-03T12:35:00Z"
    - "2016-04-27T09:37:00Z"
    - "2019-12-09T01:11:00Z"
ingest:
  preset: papers
scales:
  interval: 10min
  window: 48h
  horizon: 48h
