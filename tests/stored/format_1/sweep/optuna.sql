-- A study of simulated data, written by release 0.1.0 and killed in its last trial. Paths are made relative,
-- the host is renamed, and the times at which it was last heard are set to 1970.
BEGIN TRANSACTION;
CREATE TABLE alembic_version (
	version_num VARCHAR(32) NOT NULL, 
	CONSTRAINT alembic_version_pkc PRIMARY KEY (version_num)
);
INSERT INTO "alembic_version" VALUES('v3.2.0.a');
CREATE TABLE studies (
	study_id INTEGER NOT NULL, 
	study_name VARCHAR(512) NOT NULL, 
	PRIMARY KEY (study_id)
);
INSERT INTO "studies" VALUES(1,'simulated-geyser-644616.sweep.default.d2ff12');
CREATE TABLE study_directions (
	study_direction_id INTEGER NOT NULL, 
	direction VARCHAR(8) NOT NULL, 
	study_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	PRIMARY KEY (study_direction_id), 
	UNIQUE (study_id, objective), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_directions" VALUES(1,'MAXIMIZE',1,0);
CREATE TABLE study_system_attributes (
	study_system_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_system_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
CREATE TABLE study_user_attributes (
	study_user_attribute_id INTEGER NOT NULL, 
	study_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (study_user_attribute_id), 
	UNIQUE (study_id, "key"), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "study_user_attributes" VALUES(1,1,'identity','{"the streams": "84c3e912d4385218b7c76c32a8b344f2", "the eruptions": "e54af346fdc15e8711699e8afc258bfe", "the space (scales.window)": ["6h", "12h", "15min", "24h"], "the space (model.n_features)": [1, 2, 3], "the space (model.grid.max_depth)": [[2], [3, 5]]}');
INSERT INTO "study_user_attributes" VALUES(2,1,'run_id','"335835fabbe24f01ab77cafbcc6ff8c1"');
INSERT INTO "study_user_attributes" VALUES(3,1,'tested','{"1": {"run_id": "a83ee7173767447ba5bda1ae2ffae250", "experiment_id": "1", "tracking_uri": "sqlite:///mlruns/mlflow.db", "site": "simulated-geyser-644616", "simulated": true, "retrospective": false, "model_name": "simulated-geyser-644616", "model_uri": "models:/simulated-geyser-644616/1", "verdict": "Better than chance and ahead of every baseline, but that lead is within sampling error (Brier skill 0.12 against 0.05 for time since the last eruption; AUC 0.80, p = 0.0034; 10 test eruptions).", "metrics": {"n_forecasts": 295.0, "share_forecast": 1.0, "auc": 0.7990070921985816, "average_precision": 0.543682017776327, "brier": 0.14979427387232178, "brier_skill": 0.11616377078587214, "log_score": 0.4703482681507089, "auc_score": 0.7990070921985816, "auc_low": 0.7296667748256731, "auc_high": 0.8861871222262788, "brier_skill_low": 0.045381819017473735, "brier_skill_high": 0.19234133802182488, "alerts/eruptions_caught": 5.0, "alerts/eruptions_missed": 5.0, "alerts/eruptions_in_outage": 0.0, "alerts/median_lead_hours": 3.113888888888889, "alerts/false_alerts": 10.0, "alerts/false_alerts_per_year": 148.57627118644066, "alerts/time_in_alert": 0.13898305084745763, "n_test_eruptions": 10.0, "base_rate": 0.2033898305084746, "mean_probability": 0.09437474400946734, "calibration_error": 0.1128292353528842, "auc_gain": 0.7990070921985816, "p_value": 0.003389830508474576, "auc_latched": 0.8351063829787234, "auc_latched_null": 0.603465425531915, "baseline/climatology/auc": 0.5, "baseline/climatology/average_precision": 0.2033898305084746, "baseline/climatology/brier": 0.16948193445918472, "baseline/climatology/brier_skill": 0.0, "baseline/climatology/log_score": 0.5354939036255878, "baseline/climatology/model_lead_low": 0.045381819017473735, "baseline/climatology/model_lead_high": 0.19234133802182488, "baseline/renewal/auc": 0.6771985815602837, "baseline/renewal/average_precision": 0.2722475732701709, "baseline/renewal/brier": 0.16112061458747592, "baseline/renewal/brier_skill": 0.04933457892364568, "baseline/renewal/log_score": 0.5154756417888285, "baseline/renewal/model_lead_low": -0.022220943025517064, "baseline/renewal/model_lead_high": 0.17066777906074443, "baseline/amplitude/mf/auc": 0.5317021276595745, "baseline/amplitude/mf/average_precision": 0.1983924253876598, "baseline/amplitude/mf/brier": 0.1695615133956932, "baseline/amplitude/mf/brier_skill": -0.00046954229524476254, "baseline/amplitude/mf/log_score": 0.5358789514783058, "baseline/amplitude/mf/model_lead_low": 0.046416164281791954, "baseline/amplitude/mf/model_lead_high": 0.19274256379432994, "baseline/amplitude/auc": 0.5317021276595745, "baseline/amplitude/average_precision": 0.1983924253876598, "baseline/amplitude/brier": 0.1695615133956932, "baseline/amplitude/brier_skill": -0.00046954229524476254, "baseline/amplitude/log_score": 0.5358789514783058, "baseline/amplitude/model_lead_low": 0.046416164281791954, "baseline/amplitude/model_lead_high": 0.19274256379432994, "shared/n_forecasts": 295.0, "shared/winner/brier_skill": 0.11616377078587214, "shared/winner/auc": 0.7990070921985816, "shared/winner/brier_skill_low": 0.045381819017473735, "shared/winner/brier_skill_high": 0.19234133802182488, "shared/default/brier_skill": 0.11726485162664757, "shared/default/auc": 0.7748936170212766, "shared/default/brier_skill_low": 0.036665603907774076, "shared/default/brier_skill_high": 0.18833520265887743, "shared/lead": -0.0011010808407754258, "shared/lead_low": -0.04391085089473987, "shared/lead_high": 0.06057160700796425, "inner/winner/brier_skill": 0.15559880301563278, "inner/winner/log_skill": 0.16461115456956765, "inner/winner/auc": 0.7995178041543026, "inner/winner/time_in_alert": 0.7090909090909091, "inner/winner/base_rate": 0.12467532467532468, "inner/winner/share_forecast": 0.9376623376623376, "inner/default/brier_skill": 0.08567009230677247, "inner/default/log_skill": 0.08755120310677278, "inner/default/auc": 0.7181627101879328, "inner/default/time_in_alert": 0.6649350649350649, "inner/default/base_rate": 0.12467532467532468, "inner/default/share_forecast": 0.9532467532467532, "horizon_hours/winner": 12.0, "horizon_hours/default": 12.0}, "forecast": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/forecast.parquet", "report": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/report.html", "figures": {"calibration": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/calibration.png", "close_up": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/close_up.png", "eruptions": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/eruptions.png", "feature_groups": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/feature_groups.png", "feature_series": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/feature_series.png", "onsets": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/onsets.png", "ppv": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/ppv.png", "record": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/record.png", "roc": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/roc.png", "timeline": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/timeline.png", "top_features": "mlruns/artifacts/a83ee7173767447ba5bda1ae2ffae250/artifacts/figures/top_features.png"}, "parent": "335835fabbe24f01ab77cafbcc6ff8c1"}}');
CREATE TABLE trial_heartbeats (
	trial_heartbeat_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	heartbeat DATETIME NOT NULL, 
	PRIMARY KEY (trial_heartbeat_id), 
	UNIQUE (trial_id), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_intermediate_values (
	trial_intermediate_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	step INTEGER NOT NULL, 
	intermediate_value FLOAT, 
	intermediate_value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_intermediate_value_id), 
	UNIQUE (trial_id, step), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_intermediate_values" VALUES(1,1,0,1.55352599095067933632e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(2,1,1,1.19422524574865795976e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(3,1,2,1.2682456889117910137e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(4,2,0,1.96867815475331497943e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(5,2,1,1.6350179603830761188e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(6,2,2,1.55598803015632780599e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(7,3,0,8.46860250400720548924e-02,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(8,6,0,1.34409706147411212029e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(9,7,0,1.17472579753250316869e-01,'FINITE');
INSERT INTO "trial_intermediate_values" VALUES(10,8,0,1.46796264529651221408e-01,'FINITE');
CREATE TABLE trial_params (
	param_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	param_name VARCHAR(512), 
	param_value FLOAT, 
	distribution_json TEXT, 
	PRIMARY KEY (param_id), 
	UNIQUE (trial_id, param_name), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_params" VALUES(1,1,'scales.window',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(2,1,'model.n_features',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(3,1,'model.grid.max_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(4,2,'scales.window',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(5,2,'model.n_features',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(6,2,'model.grid.max_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(7,3,'scales.window',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(8,3,'model.n_features',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(9,3,'model.grid.max_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(10,4,'scales.window',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(11,4,'model.n_features',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(12,4,'model.grid.max_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(13,5,'scales.window',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(14,5,'model.n_features',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(15,5,'model.grid.max_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(16,6,'scales.window',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(17,6,'model.n_features',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(18,6,'model.grid.max_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(19,7,'scales.window',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(20,7,'model.n_features',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(21,7,'model.grid.max_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(22,8,'scales.window',3.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(23,8,'model.n_features',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(24,8,'model.grid.max_depth',0.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
INSERT INTO "trial_params" VALUES(25,9,'scales.window',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["6h", "12h", "15min", "24h"]}}');
INSERT INTO "trial_params" VALUES(26,9,'model.n_features',2.0,'{"name": "CategoricalDistribution", "attributes": {"choices": [1, 2, 3]}}');
INSERT INTO "trial_params" VALUES(27,9,'model.grid.max_depth',1.0,'{"name": "CategoricalDistribution", "attributes": {"choices": ["[2]", "[3, 5]"]}}');
CREATE TABLE trial_system_attributes (
	trial_system_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_system_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
CREATE TABLE trial_user_attributes (
	trial_user_attribute_id INTEGER NOT NULL, 
	trial_id INTEGER, 
	"key" VARCHAR(512), 
	value_json TEXT, 
	PRIMARY KEY (trial_user_attribute_id), 
	UNIQUE (trial_id, "key"), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_user_attributes" VALUES(1,1,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(2,1,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(3,1,'run_id','"b19687c2fdd549baa5b9395773f72300"');
INSERT INTO "trial_user_attributes" VALUES(4,1,'outcome','"complete"');
INSERT INTO "trial_user_attributes" VALUES(5,1,'scores','{"brier_skill": 0.1268245688911791, "log_skill": 0.1280768934142147, "auc": 0.738996043521266, "time_in_alert": 0.612987012987013, "base_rate": 0.12467532467532468, "share_forecast": 0.9532467532467532, "seconds": 0.8990088959999412}');
INSERT INTO "trial_user_attributes" VALUES(6,1,'reason','""');
INSERT INTO "trial_user_attributes" VALUES(7,2,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(8,2,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(9,2,'run_id','"4d51216c7c4149a6991e063697c9c127"');
INSERT INTO "trial_user_attributes" VALUES(10,2,'outcome','"complete"');
INSERT INTO "trial_user_attributes" VALUES(11,2,'scores','{"brier_skill": 0.15559880301563278, "log_skill": 0.16461115456956765, "auc": 0.7995178041543026, "time_in_alert": 0.7090909090909091, "base_rate": 0.12467532467532468, "share_forecast": 0.9376623376623376, "seconds": 0.26357743000005485}');
INSERT INTO "trial_user_attributes" VALUES(12,2,'reason','""');
INSERT INTO "trial_user_attributes" VALUES(13,3,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(14,3,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(15,3,'run_id','"605dfc52a7ed44bca6238447218a67d2"');
INSERT INTO "trial_user_attributes" VALUES(16,3,'outcome','"pruned"');
INSERT INTO "trial_user_attributes" VALUES(17,3,'scores','{"brier_skill": 0.08468602504007205, "log_skill": 0.07540374958061802, "auc": 0.7148692810457516, "time_in_alert": 0.5930232558139535, "base_rate": 0.20930232558139536, "share_forecast": 1.0, "seconds": 0.05028111900003296}');
INSERT INTO "trial_user_attributes" VALUES(18,3,'reason','"Short of 0.166 after fold 1."');
INSERT INTO "trial_user_attributes" VALUES(19,4,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(20,4,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(21,4,'run_id','"007e37abd47a44eb9759adbfaf8c551d"');
INSERT INTO "trial_user_attributes" VALUES(22,4,'outcome','"skipped"');
INSERT INTO "trial_user_attributes" VALUES(23,4,'scores','{}');
INSERT INTO "trial_user_attributes" VALUES(24,4,'reason','"scales.window=15min is not a whole number of rows; make it a multiple of scales.interval=10min."');
INSERT INTO "trial_user_attributes" VALUES(25,5,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(26,5,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(27,5,'run_id','"c36c32c10cf349ab9006ba8c2f678c97"');
INSERT INTO "trial_user_attributes" VALUES(28,5,'outcome','"skipped"');
INSERT INTO "trial_user_attributes" VALUES(29,5,'scores','{}');
INSERT INTO "trial_user_attributes" VALUES(30,5,'reason','"scales.window=15min is not a whole number of rows; make it a multiple of scales.interval=10min."');
INSERT INTO "trial_user_attributes" VALUES(31,6,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(32,6,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(33,6,'run_id','"cdf79b9c5a3848b6b55317f38e3e3f32"');
INSERT INTO "trial_user_attributes" VALUES(34,6,'outcome','"pruned"');
INSERT INTO "trial_user_attributes" VALUES(35,6,'scores','{"brier_skill": 0.1344097061474112, "log_skill": 0.14561736241895962, "auc": 0.7655228758169934, "time_in_alert": 0.5930232558139535, "base_rate": 0.20930232558139536, "share_forecast": 1.0, "seconds": 0.08356715900004019}');
INSERT INTO "trial_user_attributes" VALUES(36,6,'reason','"Short of 0.166 after fold 1."');
INSERT INTO "trial_user_attributes" VALUES(37,7,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(38,7,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(39,7,'run_id','"d305470252d24aa1a2b530e18f880ffb"');
INSERT INTO "trial_user_attributes" VALUES(40,7,'outcome','"pruned"');
INSERT INTO "trial_user_attributes" VALUES(41,7,'scores','{"brier_skill": 0.11747257975325032, "log_skill": 0.10555009727567755, "auc": 0.7344771241830066, "time_in_alert": 0.5930232558139535, "base_rate": 0.20930232558139536, "share_forecast": 1.0, "seconds": 0.0806013950000306}');
INSERT INTO "trial_user_attributes" VALUES(42,7,'reason','"Short of 0.166 after fold 1."');
INSERT INTO "trial_user_attributes" VALUES(43,8,'owner','"elsewhere 12212 90876"');
INSERT INTO "trial_user_attributes" VALUES(44,8,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(45,8,'run_id','"de2812f308954de3a783e0bd303fc9b8"');
INSERT INTO "trial_user_attributes" VALUES(46,8,'outcome','"pruned"');
INSERT INTO "trial_user_attributes" VALUES(47,8,'scores','{"brier_skill": 0.14679626452965122, "log_skill": 0.12247368326381203, "auc": 0.7810457516339869, "time_in_alert": 0.5697674418604651, "base_rate": 0.20930232558139536, "share_forecast": 1.0, "seconds": 0.04418047800004388}');
INSERT INTO "trial_user_attributes" VALUES(48,8,'reason','"Short of 0.166 after fold 1."');
INSERT INTO "trial_user_attributes" VALUES(49,9,'owner','"elsewhere 12833 104054"');
INSERT INTO "trial_user_attributes" VALUES(50,9,'heard','0.0');
INSERT INTO "trial_user_attributes" VALUES(51,9,'run_id','"5731c2716a3044af8b8538f882e18df0"');
CREATE TABLE trial_values (
	trial_value_id INTEGER NOT NULL, 
	trial_id INTEGER NOT NULL, 
	objective INTEGER NOT NULL, 
	value FLOAT, 
	value_type VARCHAR(7) NOT NULL, 
	PRIMARY KEY (trial_value_id), 
	UNIQUE (trial_id, objective), 
	FOREIGN KEY(trial_id) REFERENCES trials (trial_id)
);
INSERT INTO "trial_values" VALUES(1,1,0,1.2682456889117910137e-01,'FINITE');
INSERT INTO "trial_values" VALUES(2,2,0,1.55598803015632780599e-01,'FINITE');
CREATE TABLE trials (
	trial_id INTEGER NOT NULL, 
	number INTEGER, 
	study_id INTEGER, 
	state VARCHAR(8) NOT NULL, 
	datetime_start DATETIME, 
	datetime_complete DATETIME, 
	PRIMARY KEY (trial_id), 
	FOREIGN KEY(study_id) REFERENCES studies (study_id)
);
INSERT INTO "trials" VALUES(1,0,1,'COMPLETE','2027-01-04 17:03:23.502309','2027-01-04 17:03:24.870309');
INSERT INTO "trials" VALUES(2,1,1,'COMPLETE','2027-01-04 17:03:24.922607','2027-01-04 17:03:25.618000');
INSERT INTO "trials" VALUES(3,2,1,'PRUNED','2027-01-04 17:03:25.651352','2027-01-04 17:03:25.920083');
INSERT INTO "trials" VALUES(4,3,1,'PRUNED','2027-01-04 17:03:25.939224','2027-01-04 17:03:26.076997');
INSERT INTO "trials" VALUES(5,4,1,'PRUNED','2027-01-04 17:03:26.094079','2027-01-04 17:03:26.258041');
INSERT INTO "trials" VALUES(6,5,1,'PRUNED','2027-01-04 17:03:26.278818','2027-01-04 17:03:26.765271');
INSERT INTO "trials" VALUES(7,6,1,'PRUNED','2027-01-04 17:03:26.794788','2027-01-04 17:03:27.333592');
INSERT INTO "trials" VALUES(8,7,1,'PRUNED','2027-01-04 17:03:27.375871','2027-01-04 17:03:27.735811');
INSERT INTO "trials" VALUES(9,8,1,'RUNNING','2027-01-04 17:05:35.332895',NULL);
CREATE TABLE version_info (
	version_info_id INTEGER NOT NULL, 
	schema_version INTEGER, 
	library_version VARCHAR(256), 
	PRIMARY KEY (version_info_id), 
	CHECK (version_info_id=1)
);
INSERT INTO "version_info" VALUES(1,12,'5.1.0');
CREATE UNIQUE INDEX ix_studies_study_name ON studies (study_name);
CREATE INDEX ix_trials_study_id ON trials (study_id);
COMMIT;
