scales:
  interval: 10min
  window: 12h
  step: 2h
  horizon: 18h
features:
  scaling: auto
  baseline: 30d
  min_coverage: 0.8
  calculators:
    median: null
    variance: null
    autocorrelation:
    - lag: 1
    - lag: 3
    - lag: 4
    - lag: 7
  regimes: null
model:
  name: hybrid
  n_classifiers: 5
  n_features: 20
  undersampling: 0.75
  classifier: null
  grid: null
  inner_folds: 4
  smoothing: null
  n_templates: 0
  template_lengths:
  - 90min
  - 3h
  - 6h
  - 12h
  - 18h
  - 24h
  - 48h
alerts:
  time_share: 0.2
seed: 0
site:
  name: geyser
  tags: []
  start: null
  end: null
  streams: null
  columns: null
  day_first: null
  keep_junk: false
  eruptions: null
  timezone: null
  source: null
  majors_only: false
  geysertimes: null
  waveforms: null
  inventory: null
  channel: null
  fdsn: null
  simulation:
    seed: null
    start: '2000-03-01T00:00:00Z'
    length: 100d
    interval: 10min
    mean_repose: 5d
    repose_variation: 0.4
    precursor_strength: 1.0
    precursor_length: 30h
    precursor_share: 1.0
    precursor_stream: mf
    precursor_period_rows: 7.0
    gap_share: 0.02
    earthquakes_per_day: 0.7
ingest:
  preset: standard
  bands: {}
  earthquake_filter: false
  min_coverage: 0.8
validation:
  name: walk_forward
  test_start: null
  first_eruptions: 5
  n_bootstrap: 200
cache:
  enabled: true
  folder: null
  limit_gb: 10.0
  clear: false
cluster:
  scheduler: null
  timeout: 1min
ui:
  host: 127.0.0.1
  port: 5000
stress:
  studies:
  - training_size
  - classifier_count
  - interval
  - faults
  draws: 5
  classifier_counts:
  - 1
  - 3
  - 10
  - 30
  - 100
  - 300
  intervals: null
sweep:
  name: default
  space: {}
  trials: 20
  sampler: tpe
  prune: true
  prune_after: 8
  storage: null
  folds: 4
  objective: brier_skill
  baseline: climatology
  multi_objective: false
  catch_share: 0.8
  max_time_in_alert: 1.0
promote:
  min_eruptions: 5
  max_p_value: 0.05
  min_brier_skill: 0.0
  baseline_margin: 0.0
  max_calibration_error: 0.1
  max_bias: 2.0
  champion_margin: 0.01
  min_stability: 0.6
  reason: null
  override: false
monitor:
  once: false
  every: 1min
  stale_after: null
  start: null
  now: null
  shadow: true
  notify_file: null
templates:
  lengths:
  - 90min
  - 3h
  - 6h
  - 12h
  - 18h
  - 24h
  - 48h
  min_points: 6
  fdr: 0.05
  best_share: 0.05
  n_shifts: 19
  n_held_out: 20
transfer:
  sites: {}
  simulation:
    n_sites: 10
    mean_length: 120d
    mean_eruptions: 3.0
    shared: 0.8
    precursor_strength: 1.0
    precursor_length: 36h
  pool: world
  sources: all
  studies:
  - pools
  - tailored
  - chosen
  - blended
  - curve
  windows: 48
  tailored_eruptions: 4
  pool_worth: 5.0
regimes:
  streams: null
  window: null
  weighting: persistence
  map_size: 5
  k: null
  min_persistence: 0.35
  bandwidth: 48h
  min_length: 5d
  mode: retrospective
  n_seeds: 5
  names: {}
  tune: false
  simulated_states: 3
model_uri: null
output: null
n_jobs: 1
