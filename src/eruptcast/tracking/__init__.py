"""The only code that imports MLflow: the store, runs, the pyfunc and the registry."""

import logging
import os

# MLflow reads these on import. Nothing leaves the machine, and no file of the working folder enters a model.
os.environ.setdefault("MLFLOW_DISABLE_TELEMETRY", "true")
os.environ.setdefault("MLFLOW_DISABLE_AGENT_HINT", "1")
os.environ.setdefault("MLFLOW_LOG_UV_FILES", "false")
os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
os.environ.setdefault("MLFLOW_LOGGING_LEVEL", "WARNING")
os.environ.setdefault("MLFLOW_HTTP_REQUEST_MAX_RETRIES", "4")  # half a minute for a server that is down, not four
# It logs a traceback for each database error that it then raises, and `open_store` reports those in words.
logging.getLogger("mlflow.store.db.utils").addFilter(lambda record: not record.exc_info)
