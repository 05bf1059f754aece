//! What the transports share: reading JSON, and the wire forms of answers and refusals.

use axum::{
    http::{HeaderMap, HeaderValue, StatusCode, header},
    response::{IntoResponse, Response},
};
use meterline_domain::{Code, Credits, JsonSize, Refusal, TraceParent, limits};
use meterline_meter::Answer;

use indexmap::IndexMap;
use meterline_tool::raw;
use serde::{Serialize, Serializer};
use serde_json::{Value, json, value::RawValue};

use crate::built_in;

pub(crate) fn status(code: Code) -> StatusCode {
    match code {
        Code::InvalidArguments | Code::ContextLengthExceeded => StatusCode::BAD_REQUEST,
        Code::Unauthenticated => StatusCode::UNAUTHORIZED,
        Code::InsufficientCredits | Code::BudgetExceeded => StatusCode::PAYMENT_REQUIRED,
        Code::Forbidden | Code::Blocked => StatusCode::FORBIDDEN,
        Code::UnknownTool | Code::NotFound => StatusCode::NOT_FOUND,
        Code::Conflict | Code::StillRunning => StatusCode::CONFLICT,
        Code::TooLarge => StatusCode::PAYLOAD_TOO_LARGE,
        Code::IdempotencyConflict | Code::NoRoute | Code::ToolError => {
            StatusCode::UNPROCESSABLE_ENTITY
        }
        Code::RateLimited | Code::QuotaExceeded | Code::Busy | Code::ProviderBusy => {
            StatusCode::TOO_MANY_REQUESTS
        }
        Code::Internal | Code::Abandoned => StatusCode::INTERNAL_SERVER_ERROR,
        Code::ProviderError | Code::OutcomeUnknown => StatusCode::BAD_GATEWAY,
        Code::Unavailable | Code::NotRun => StatusCode::SERVICE_UNAVAILABLE,
        Code::Timeout => StatusCode::GATEWAY_TIMEOUT,
    }
}

/// `Retry-After`, and `x-should-retry` where SDKs would otherwise sleep for weeks, or pay twice.
pub(crate) fn retry_headers(refusal: &Refusal) -> HeaderMap {
    let mut headers = HeaderMap::new();
    headers.extend(refusal.retry_after.map(|seconds| (header::RETRY_AFTER, seconds.into())));
    let sdks_would_retry = status(refusal.code).is_server_error()
        || [Code::QuotaExceeded, Code::BudgetExceeded, Code::InsufficientCredits]
            .contains(&refusal.code);
    if sdks_would_retry && !refusal.is_retryable() {
        headers.insert("x-should-retry", HeaderValue::from_static("false"));
    }
    headers
}

pub(crate) fn json(status: StatusCode, body: impl Into<Box<str>>) -> Response {
    let body = String::from(body.into());
    (status, [(header::CONTENT_TYPE, "application/json")], body).into_response()
}

/// The reply to a request that is not a tool call.
pub(crate) fn error(refusal: &Refusal) -> Response {
    (retry_headers(refusal), json(status(refusal.code), json!({ "error": refusal }).to_string()))
        .into_response()
}

/// What went wrong with a call, whether or not it was admitted.
pub(crate) fn refusal_in(outcome: &Result<Answer, Refusal>) -> Option<&Refusal> {
    match outcome {
        Ok(answer) => answer.result.as_ref().err(),
        Err(refusal) => Some(refusal),
    }
}

/// A call's outcome as a JSON object, the same over MCP and REST.
pub fn payload(tool: &str, outcome: &Result<Answer, Refusal>) -> Box<RawValue> {
    let failure = |refusal| Both(built_in::error_fields(tool), json!({ "error": refusal }));
    match outcome {
        Ok(answer @ Answer { result: Ok(json), .. }) => raw(&Both(fields(json), receipt(answer))),
        Ok(answer @ Answer { result: Err(refusal), .. }) => {
            raw(&Both(failure(refusal), receipt(answer)))
        }
        Err(refusal) => raw(&failure(refusal)),
    }
}

/// An object's fields, with their values unparsed: an answer can be 2 MB.
fn fields(object: &RawValue) -> IndexMap<String, &RawValue> {
    serde_json::from_str(object.get()).unwrap_or_default()
}

/// The `meter` and `audit` of every admitted call.
pub(crate) fn receipt(answer: &Answer) -> Value {
    let (charged, balance) = (Credits(answer.charged), answer.balance.map(Credits));
    let meter = json!({ "replayed": answer.replayed, "charged": charged, "balance": balance });
    json!({ "meter": meter, "audit": { "id": answer.audit } })
}

/// The bytes that JSON takes inside a buffered reply, where it is itself a JSON string.
pub(crate) fn escaped_len(json: &str) -> usize {
    json.len() + memchr::memchr2_iter(b'"', b'\\', json.as_bytes()).count()
}

/// One JSON object with the fields of both.
pub(crate) struct Both<A, B>(pub A, pub B);

impl<A: Serialize, B: Serialize> Serialize for Both<A, B> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Flat<A, B> {
            #[serde(flatten)]
            first: A,
            #[serde(flatten)]
            second: B,
        }
        Flat { first: &self.0, second: &self.1 }.serialize(serializer)
    }
}

pub(crate) fn text(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("replies are plain data")
}

pub(crate) fn header<'a>(headers: &'a HeaderMap, name: &str) -> Option<&'a str> {
    headers.get(name)?.to_str().ok().map(str::trim)
}

pub(crate) fn traceparent(headers: &HeaderMap) -> Option<TraceParent> {
    TraceParent::parse(header(headers, "traceparent")?)
}

/// Any bytes will do: ignoring a key that is not ASCII would charge its retry again.
pub(crate) fn idempotency_key(headers: &HeaderMap) -> Option<String> {
    Some(String::from_utf8_lossy(headers.get("idempotency-key")?.as_bytes()).trim().into())
}

/// A request's JSON, if it is within the limits.
pub fn parse(body: &[u8]) -> Result<Value, Refusal> {
    checked(body)?;
    serde_json::from_slice(body).map_err(not_json)
}

/// The body as JSON that is within the limits, with nothing built from it yet.
pub(crate) fn checked(body: &[u8]) -> Result<&RawValue, Refusal> {
    let JsonSize { depth, values, .. } = JsonSize::of(body);
    within_limits(body, depth, values)
}

/// The same for lists of token ids, of which there may be any number since no tree is built of them.
pub(crate) fn checked_but_for_numbers(body: &[u8]) -> Result<&RawValue, Refusal> {
    let JsonSize { depth, values, listed_numbers } = JsonSize::of(body);
    within_limits(body, depth, values - listed_numbers)
}

fn within_limits(body: &[u8], depth: usize, values: usize) -> Result<&RawValue, Refusal> {
    if depth > limits::JSON_DEPTH {
        return Err(parse_error(format!(
            "the JSON is nested deeper than the limit of {}",
            limits::JSON_DEPTH
        )));
    }
    // This also refuses serde_json's own marker key, whose string a `Value` would read as more JSON.
    let json = serde_json::from_slice(body).map_err(not_json)?;
    if values > limits::JSON_VALUES {
        return Err(parse_error(format!(
            "the JSON has {values} values, and the limit is {}; send bulk data as a string",
            limits::JSON_VALUES
        )));
    }
    Ok(json)
}

fn not_json(error: serde_json::Error) -> Refusal {
    parse_error(format!("the body is not valid JSON: {error}"))
}

fn parse_error(problem: String) -> Refusal {
    Refusal::new(Code::InvalidArguments, format!("Parse error: {problem}."))
}
