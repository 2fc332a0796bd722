opflake_library(api SOURCES
  access_routes.cpp
  call.cpp
  compare_routes.cpp
  export.cpp
  finding_routes.cpp
  gate_routes.cpp
  history_routes.cpp
  metrics.cpp
  resources.cpp
  router.cpp
  routes.cpp
  run_routes.cpp
  service_routes.cpp
  waiver_routes.cpp
  webhook_routes.cpp
  worker_routes.cpp
USES
  opflake_app
  opflake_http
  opflake_http_client
  opflake_web
)
opflake_embed(opflake_api openapi_json openapi.json)
