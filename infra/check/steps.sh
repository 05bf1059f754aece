# What infra/deploy-check.sh does besides following the guide.
# shellcheck shell=bash

step() { printf '\n== %s\n' "$*"; }

m() { meterline --stack "$STACK" --json "$@"; }

# holds FILTER COMMAND...: the command succeeds, and the jq filter is true of what it prints.
holds() {
  if ! printed=$("${@:2}") || ! jq -e "$1" <<<"$printed" >/dev/null; then
    printf 'expected %s of: %s\n%.2000s\n' "$1" "${*:2}" "$printed" >&2
    return 1
  fi
}

emulated_url() {
  echo "$AWS_ENDPOINT_URL/_aws/execute-api/$(aws cloudformation describe-stacks --stack-name "$STACK" \
    --query "Stacks[0].Outputs[?OutputKey=='ApiId'].OutputValue" --output text)/live"
}

rest() {
  curl -sS --fail-with-body "$URL$1" -H "authorization: Bearer $METERLINE_KEY" \
    -H 'content-type: application/json' "${@:2}"
}

books() {
  m usage
  m audit | jq -Sc .
  m keys list
  m prompts list
}

CITATION='Lund v. Marsh, 70 A.2d 20 (1950)'

every_command() {
  step "Every command, with --stack"
  holds '.' m apply meterline.toml --dry-run
  holds '.' m credits add 100 --reference check
  holds '.' m statement --month "$(date -u +%Y-%m)"
  holds '.id' m keys create --owner ops --max-requests 5
  local spare
  spare=$(jq -r .id <<<"$printed")
  holds '.' m keys update "$spare" --max-requests 6
  holds '.' m keys revoke "$spare"

  echo 'Greet {{name}}.' >greet.txt
  holds '.' m prompts push greet greet.txt --owner ops --version v1 --promote
  echo 'Welcome {{name}}.' >greet.txt
  holds '.' m prompts push greet greet.txt --version v2
  m prompts diff greet v1 v2 | grep Welcome >/dev/null
  holds '.production == "v2"' m prompts promote greet v2
  holds '.production == "v1"' m prompts rollback greet
  holds '.meter' m prompts run greet '{"name": "Ann"}'
  holds '.' m credits correct "$(jq -r .audit.id <<<"$printed")" --reason check
  holds '.' m prompts push spare greet.txt --owner ops
  holds '.' m remove prompt spare

  mkdir -p a2d/70/cases
  jq -n '{id: 7, name_abbreviation: "Lund v. Marsh", decision_date: "1950", first_page: "20",
    last_page: "22", file_name: "0020-01", citations: [{cite: "70 A.2d 20"}],
    cites_to: [{cite: "9 Me. 1"}], casebody: {opinions: [{text: "The tide waits for no tenant."}]}}' |
    tee a2d/70/cases/0020-01.json | jq -s . >a2d/70/CasesMetadata.json
  holds '.' m corpus import a2d --complete
  echo "See $CITATION." >brief.txt
  holds '.' m check brief.txt
  holds '.' m contract pin
  holds '.' m contract check

  m login --no-browser --port "$(free_port)" 2>login.log >/dev/null &
  local login=$!
  until grep -qs 'Sign in at' login.log; do kill -0 "$login" && sleep 0.2; done
  curl -sfL -o /dev/null "$(sed -n 's/^Sign in at //p' login.log)"
  wait "$login"
  TOKEN=$(m token | jq -r .token)
  METERLINE_KEY='' holds '.requests > 0' m call query_usage '{"period": "month"}'
  holds '.signedIn == false' m logout
}

every_tool() {
  step "Every tool"
  local called=()
  tool() {
    holds "$3" m call "$1" "$2" "${@:4}"
    called+=("$1")
  }
  tool execute_prompt '{"prompt": "Once."}' '.finishReason == "stop"' --idempotency-key once
  tool execute_stored_prompt '{"promptId": "greet", "variables": {"name": "Bo"}}' '.finishReason'
  tool get_routing_advisory '{"prompt": "Hello"}' 'tostring | contains("gpt-6-luna")'
  tool check_security '{"prompt": "Hello"}' '.threatLevel == "NONE"'
  tool query_usage '{"period": "month"}' '.promptTokens == 48 and .completionTokens == 12'

  local found='tostring | contains("cap-7")'
  tool extract_citations "{\"text\": \"See $CITATION.\"}" '.data.citations[0].page == "20"'
  tool verify_citations "{\"citations\": [\"$CITATION\"]}" "$found"
  tool verify_quote "{\"citation\": \"$CITATION\", \"quote\": \"The tide waits for no tenant.\"}" "$found"
  tool verify_document "{\"text\": \"But see $CITATION.\"}" "$found"
  tool verify_citation "{\"citation\": \"$CITATION\"}" "$found"
  local audit
  audit=$(jq .audit.id <<<"$printed")
  tool record_review "{\"audit_id\": $audit, \"decision\": \"accepted\"}" '.review'
  tool get_audit_record "{\"id\": $audit}" '.data | tostring | contains("accepted")'
  tool get_case '{"citation": "70 A.2d 20"}' "$found"
  tool get_cases '{"ids": ["cap-7"]}' '.data | tostring | contains("Lund")'
  tool get_opinion_text '{"id": "cap-7"}' '.data | tostring | contains("The tide waits")'
  tool search_cases '{"query": "Lund"}' "$found"
  tool get_citation_links '{"id": "cap-7"}' '.data | tostring | contains("Me.")'
  tool get_coverage '{}' '.data | tostring | contains("A.2d")'
  diff <(printf '%s\n' "${called[@]}" | sort) <(rest /v1/manifest | jq -r '.tools[].name' | sort)

  rest /console | grep -i '<html' >/dev/null
  local chat='"model": "gpt-6-luna", "messages": [{"role": "user", "content": "Hi"}]'
  holds '.choices[0].message.content == "Hello."' rest /v1/chat/completions -d "{$chat}"
  rest /v1/chat/completions -d "{$chat, \"stream\": true}" >events.txt
  grep -q 'Hello\.' events.txt
  grep -qF 'data: [DONE]' events.txt
  holds '.content[0].text == "Hello."' rest /v1/messages -d "{$chat, \"max_tokens\": 50}"
  holds '.input_tokens > 0' rest /v1/messages/count_tokens -d "{$chat}"
  local first
  first=$(rest /v1/responses -d '{"model": "gpt-6-luna", "input": "Hi"}' | jq .id)
  holds '.output[0].content[0].text == "Hello."' \
    rest /v1/responses -d "{\"model\": \"gpt-6-luna\", \"previous_response_id\": $first, \"input\": \"Again\"}"
}

# A PDF of one line. It is compressed, so a gateway that takes it for text spoils it.
pdf() {
  python3 - "$1" <<'PYTHON'
import sys, zlib
text = zlib.compress(b"BT /F 12 Tf 72 700 Td <%s> Tj ET" % sys.argv[1].encode().hex().encode())
font = b"/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
parts = [
    b"<</Type/Catalog/Pages 2 0 R>>",
    b"<</Type/Pages/Count 1/Kids[3 0 R]>>",
    b"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents 4 0 R%s>>" % font,
    b"<</Filter/FlateDecode/Length %d>>stream\n%s\nendstream" % (len(text), text),
]
file, table = b"%PDF-1.5\n%\xe2\xe3\xcf\xd3\n", b"xref\n0 5\n0000000000 65535 f \n"
for number, part in enumerate(parts, 1):
    table += b"%010d 00000 n \n" % len(file)
    file += b"%d 0 obj\n%s\nendobj\n" % (number, part)
end = b"trailer<</Size 5/Root 1 0 R>>\nstartxref\n%d\n%%%%EOF" % len(file)
sys.stdout.buffer.write(file + table + end)
PYTHON
}

files() {
  step "The console's uploads and downloads"
  upload() {
    curl -sS --fail-with-body "$URL/v1/documents/$1" -H "authorization: Bearer $METERLINE_KEY" \
      -H "content-type: $2" --data-binary @upload.pdf
  }
  pdf "Uploaded. See $CITATION." >upload.pdf
  local whole check
  whole=".file.sha256 == \"$(sha256sum upload.pdf | cut -d' ' -f1)\""
  holds "$whole and .cases == 1" upload estimate application/octet-stream
  holds "$whole and .labels[0].subject.place == \"page 1\"" upload verify-file application/pdf
  check=$(jq -r .audit.id <<<"$printed")
  jq '{labels, text: .file.text, name: "Résumé.pdf"}' <<<"$printed" >unkept.json
  holds ".items[0].id == \"$check\"" rest /v1/checks
  holds 'tostring | contains("cap-7")' rest "/v1/checks/$check"
  rest "/v1/checks/$check/report" --data-binary @unkept.json | grep 'Résumé.pdf.*Lund v. Marsh' >/dev/null

  rest '/v1/reports/export?period=month&toolName=verify_document' -D headers.txt >filtered.csv
  grep -qi '^content-disposition: attachment; filename=".*\.csv"' headers.txt
  grep -q verify_document filtered.csv
  grep -q execute_prompt filtered.csv && return 1
  rest '/v1/reports/export?format=focus' | grep BilledCost >/dev/null
  rest /console/vendor/preact.mjs | grep 'as render' >/dev/null
  holds '.models | length > 0' rest /v1/prices
}

lambda_tool() {
  statement() { m statement --month "$(date -u +%Y-%m)"; }
  local before
  before=$(statement | jq -r .chargesUsd)
  guide "Price and call the Lambda tool" servers
  holds '.structuredContent.words == 3 and .meter.replayed' \
    m call words__count '{"text": "one two three"}' --idempotency-key first
  holds "(.chargesUsd | tonumber) - $before - 0.25 | fabs < 1e-10" statement
  m usage export --month "$(date -u +%Y-%m)" --format csv | grep 'words__count.*0\.25' >/dev/null
  holds '.checks[] | select(.name == "servers").findings == []' m doctor

  step "A Lambda tool that is missing is a mistake"
  echo "servers.absent.lambda = '$WORDS-absent'" >absent.toml
  m apply absent.toml 2>absent.log && return 1
  grep -q ResourceNotFound absent.log
}

telemetry() {
  step "Metrics, logs and spans"
  holds 'any(endswith(" get_case"))' curl -sf "$MOCK/spans"
  aws logs filter-log-events --log-group-name "/meterline/$STACK" --output json >logs.json
  holds 'any(.events[].message; startswith("{") and (fromjson | ._aws and .Stack == "check"))' cat logs.json
  if grep -qF -e "$PROVIDER_KEY" -e "$METERLINE_KEY" -e 'Say hello' logs.json; then
    echo 'a key or a prompt is in the logs' >&2
    return 1
  fi
}

# The emulator's CloudFormation ignores the tables' recovery and expiry settings.
follow_doctor() {
  step "doctor finds damage, and its fixes repair it"
  aws lambda update-function-configuration --function-name "$STACK-get_case" --timeout 3 >/dev/null
  m doctor >doctor.json && return 1
  grep -q "$STACK-get_case" doctor.json
  jq -r '.checks[].findings[] | select(.level == "problem").fix | ltrimstr("Run: ")' doctor.json |
    bash -e >/dev/null
}

# The emulator ignores the gateway response, so here a denial is its own 403.
authorizer() {
  step "The authorizer"
  status() {
    curl -s -o /dev/null -w '%{http_code}' "$URL/mcp" -H 'content-type: application/json' \
      -d '{"jsonrpc": "2.0", "id": 1, "method": "ping"}' "$@"
  }
  holds '. == 200' status -H "authorization: Bearer $TOKEN"
  holds '. == 403' status -H "authorization: Bearer ${TOKEN%.*}.forged"
  holds '. == 403' status
}

rotate_secret() {
  step "A provider's key is rotated"
  PROVIDER_KEY=sk-wrong holds '.' m apply meterline.toml
  sleep 5 # The time that a change of configuration may take to apply.
  # A quiet instance reads the new key beside its next call, which still has the old one.
  m call execute_prompt '{"prompt": "With either key."}' >/dev/null 2>&1 || true
  sleep 1
  m call execute_prompt '{"prompt": "With the wrong key."}' >/dev/null 2>&1 && return 1
  holds '.' m apply meterline.toml
  sleep 5
  holds '.success' m call execute_prompt '{"prompt": "With the right key."}'
}

real_model() {
  step "A real model"
  export LLAMA_KEY=${LLAMA_KEY:-none}
  cat >llama.toml <<TOML
[providers.llama]
type = "openai"
base_url = "$LLAMA_URL/v1"
api_key = { env = "LLAMA_KEY" }
models.local = { input_usd_per_million = "1", output_usd_per_million = "2" }

[accounts.acme]
projects = ["llama"]
TOML
  holds '.' m apply llama.toml
  sleep 5
  counted() {
    curl -sf "$LLAMA_URL/metrics" -H "authorization: Bearer $LLAMA_KEY" |
      awk -v name="llamacpp:$1" '$1 == name {print $2}'
  }
  local input output
  input=$(counted prompt_tokens_total) output=$(counted tokens_predicted_total)
  holds '.finishReason' m call execute_prompt '{"prompt": "What is the capital of France?",
    "model": "llama/local", "projectId": "llama", "maxTokens": 16, "temperature": 0}'
  echo "$printed"
  input=$(($(counted prompt_tokens_total) - input)) output=$(($(counted tokens_predicted_total) - output))
  echo "The server counted $input tokens in and $output out."
  holds ".promptTokens == $input and .completionTokens == $output" \
    m call query_usage '{"period": "month", "projectId": "llama"}'
}
