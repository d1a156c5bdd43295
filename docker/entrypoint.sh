#!/bin/sh
# Starts one service of the example stack, in a container or as a plain process.
set -eu

case "$1" in
migrate)
    exec airflow db migrate
    ;;
load-flights)
    exec python -m demo.flights
    ;;
api-server)
    # The simple auth manager reads its logins from this file, and would otherwise make up a password.
    (
        umask 077
        python -c 'import json, os; print(json.dumps({"admin": os.environ["ADMIN_PASSWORD"]}))' \
            >"$AIRFLOW_HOME/simple_auth_manager_passwords.json.generated"
    )
    exec airflow api-server
    ;;
scheduler | triggerer)
    # The logs folder is shared, and the log servers would listen on every interface.
    exec airflow "$1" --skip-serve-logs
    ;;
*)
    exec airflow "$@"
    ;;
esac
