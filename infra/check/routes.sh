# The routes that infra/deploy-check.sh's other steps do not reach.
# shellcheck shell=bash
# shellcheck disable=SC2154 # `holds` sets `printed`.

as_admin() { METERLINE_KEY=$TOKEN rest "$@"; }

other_routes() {
  step "Embeddings, limits, keys, prompts and reports"
  cat >more.toml <<TOML
providers.openai.models.vectors = { kind = "embedding", input_usd_per_million = "1" }
accounts.acme.projects = ["search"]
TOML
  holds '.' m apply more.toml
  holds '.data[0].embedding == [0.6, 0.8] and .usage.prompt_tokens == 2' \
    rest /v1/embeddings -d '{"model": "vectors", "input": "Hi"}'
  holds 'any(.data[]; .id | . == "auto")' rest /v1/models
  holds '.id | endswith("gpt-6-luna")' rest /v1/models/openai/gpt-6-luna

  holds '.stated.monthlyBudgetUsd == "90"' \
    as_admin /v1/limits/members/ops -X PUT -d '{"monthlyBudgetUsd": "90"}'
  holds '.stated.dailyBudgetUsd == "0"' \
    as_admin /v1/limits/projects/search -X PUT -d '{"dailyBudgetUsd": "0"}'
  holds '.members[0].used.requests > 0' rest /v1/limits
  rest /v1/responses -H 'x-meterline-project: search' -d '{"model": "gpt-6-luna", "input": "Hi"}' \
    >refused.json 2>/dev/null && return 1
  grep -q budget_exceeded refused.json

  holds '.key' as_admin /v1/keys -d '{"name": "made"}'
  local key
  key=$(jq -r .id <<<"$printed")
  holds '.name == "renamed"' as_admin "/v1/keys/$key" -X PATCH -d '{"name": "renamed"}'
  holds '.active == false' as_admin "/v1/keys/$key" -X DELETE

  holds '.user | startswith("Greet")' rest /v1/prompts/greet/versions/v1
  holds 'tostring | contains("Welcome")' rest '/v1/prompts/greet/diff?from=v1&to=v2'
  holds '.requests > 0' rest /v1/reports/usage
  holds '.chargesUsd' rest "/v1/reports/statement?month=$(date -u +%Y-%m)"
  holds '.items | length > 0' rest '/v1/audit?toolName=execute_prompt'
}
