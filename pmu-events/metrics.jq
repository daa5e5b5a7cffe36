# Turns metrics in perf's JSON schema into the rows of a C array of struct metric_definition.
.[]
| ((.ScaleUnit // "1") | capture("^(?<scale>[0-9.]+([eE][-+]?[0-9]+)?)(?<unit>.*)$")) as $scaled
| "{ .name = \(.MetricName | @json), .groups = \(.MetricGroup // "" | @json), "
  + ".expression = \(.MetricExpr | @json), .scale = \($scaled.scale), .unit = \($scaled.unit | @json) },"
