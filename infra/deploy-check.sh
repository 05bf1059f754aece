#!/usr/bin/env bash
# Follows docs/deploy.md on ministack, an AWS emulator, with the real binaries. Everything is on
# loopback. Needs Rust, Python, curl and jq. See that page for LLAMA_URL.
# shellcheck disable=SC2034 # The guide's commands read these variables.
set -euo pipefail
cd "$(dirname "$0")/.."
root=$PWD work=$PWD/target/deploy-check
source infra/tools.sh
source infra/check/steps.sh
source infra/check/routes.sh
need "$SAM"
need awscli==1.46.3
need cargo-lambda==1.9.2
need ministack==1.5.33 --with aws-sam-translator==1.115.0 --with 'pyjwt[crypto]'
# cargo-lambda finds its linker through the python3 on the path.
PATH=$root/target/debug:$PATH PATH=$UV_TOOL_DIR/cargo-lambda/bin:$PATH
cargo build --quiet --workspace --bin meterline

free_port() {
  python3 -c 'import socket; print(socket.create_server(("127.0.0.1", 0)).getsockname()[1])'
}
aws_port=$(free_port) mock_port=$(free_port)
MOCK=http://127.0.0.1:$mock_port

# In place of the guide's "Choose".
unset "${!AWS_@}" "${!METERLINE_@}"
export AWS_ENDPOINT_URL=http://127.0.0.1:$aws_port AWS_REGION=us-east-1 AWS_DEFAULT_REGION=us-east-1
export AWS_ACCESS_KEY_ID=test AWS_SECRET_ACCESS_KEY=test AWS_EC2_METADATA_DISABLED=true
export PROVIDER_URL=$MOCK/v1 PROVIDER_KEY=sk-check-0123456789
STACK=check
PARAMETERS="ResponseMode=buffered McpAuthorizer=false ManagedLogin=false"

rm -rf "$work" && mkdir -p "$work"
# Each runs in a process group of its own, so that the functions end with the emulator.
set -m
BIND_HOST=127.0.0.1 GATEWAY_PORT=$aws_port IOT_MTLS_ENABLED=0 SFTP_ENABLED=0 \
  DOCKER_HOST=unix:///nonexistent env -u PROVIDER_KEY ministack >"$work/ministack.log" 2>&1 &
emulator=$!
"$UV_TOOL_DIR/ministack/bin/python" infra/check/mock.py "$mock_port" "$PROVIDER_KEY" 2>"$work/mock.log" &
mock=$!
set +m
trap 'kill -- -$emulator -$mock' EXIT
curl -sf -o /dev/null --retry 60 --retry-delay 1 --retry-connrefused "$AWS_ENDPOINT_URL/_ministack/health"

# Runs the code blocks of one section of the guide, or of another page.
guide() {
  local page=docs/${2:-deploy}.md
  step "$page: $1"
  eval "$(awk -v title="## $1" '/^## /{ours = $0 == title} /^```/{code = !code; next} ours && code' \
    "$root/$page")"
}
deploy() {
  cd "$root"
  guide Deploy
  cd "$work"
}
# A session is kept in the home folder.
meterline() { HOME=$work command meterline "$@"; }

# The first deployment has the default sign-in, and gives the API its id. The emulator's Cognito
# pool has an address on AWS, so nothing signs in before the second names the mock as the issuer.
deploy
URL=$(emulated_url)
settled="ResponseMode=buffered PublicUrl=$URL SignIn=issuer IssuerUrl=$MOCK IssuerClientId=check"
PARAMETERS="$settled McpAuthorizer=false OtlpEndpoint=$MOCK OtlpProtocol=http/json"
deploy
guide Configure
guide Call
follow_doctor
guide Check
grep -q execute_prompt usage.csv

every_command
every_tool
files
other_routes
telemetry
rotate_secret
guide "A Lambda tool" servers
deploy
lambda_tool
if [[ -n ${LLAMA_URL:-} ]]; then real_model; fi

before=$(books)
MOMENT=$(date -u +%FT%TZ)
guide Restore operations >restore.log
follow_doctor
PARAMETERS="$settled McpAuthorizer=false LogRetentionDays=30 ServerFunctionArns=$WORDS"
deploy
step "Nothing was lost in the restore or the deployment"
diff <(echo "$before") <(books)
holds '.meter.replayed' m call execute_prompt '{"prompt": "Once."}' --idempotency-key once
holds '.meter.replayed == false' m call execute_prompt '{"prompt": "Again."}'
holds '.balanced' m reconcile

# This comes last because the emulator gives a changed API a new id.
PARAMETERS="$settled McpAuthorizer=true"
deploy
URL=$(emulated_url)
authorizer
step "Passed"
