//! AWS on loopback, for the real function binaries: API Gateway, Lambda with its Runtime API,
//! DynamoDB and Secrets Manager.

mod function;
mod gateway;

use std::{
    collections::HashMap,
    convert::Infallible,
    sync::{Arc, OnceLock},
};

use aws_smithy_types::event_stream::{Header, HeaderValue, Message};
use axum::{
    Json, Router,
    body::{Body, Bytes},
    extract::Path,
    http::{HeaderMap, StatusCode},
    response::{IntoResponse, Response},
    routing::post,
};
use futures::{StreamExt, stream};
use meterline_embedded::{Request, STACK};
use meterline_tool::Entry;
use secrecy::ExposeSecret;
use serde_json::{Value, json};

pub use self::function::Function;
use crate::{App, Tap, serve, vault::MemoryVault};

/// Lambda's limit on an event, and on a reply that is not streamed.
const PAYLOAD_BYTES: usize = 6 * 1024 * 1024;

/// CloudFormation's description of a stack with these outputs.
pub fn described_stack(outputs: &[(&str, &str)]) -> String {
    let member = |(key, value): &(&str, &str)| {
        format!("<member><OutputKey>{key}</OutputKey><OutputValue>{value}</OutputValue></member>")
    };
    format!(
        "<DescribeStacksResponse><DescribeStacksResult><Stacks><member><Outputs>{}</Outputs>\
         </member></Stacks></DescribeStacksResult></DescribeStacksResponse>",
        outputs.iter().map(member).collect::<String>()
    )
}

/// An [`App`]'s tables and secrets with no functions, and CloudFormation, which says `description`.
pub async fn emulator(app: &App, description: String) -> String {
    let describe = move |request: axum::extract::Request, next: axum::middleware::Next| {
        let description = description.clone();
        async move {
            match request.headers().contains_key("x-amz-target") {
                true => next.run(request).await,
                false => description.into_response(),
            }
        }
    };
    let services = services(app.tap.clone(), app.vault.clone(), Tools::default());
    serve(services.layer(axum::middleware::from_fn(describe))).await
}

type Tools = Arc<OnceLock<HashMap<String, Function>>>;

/// A deployed stack on an [`App`]'s store. Its processes start with their first invocation, use
/// the system's clock, and are killed when it is dropped.
pub struct Cloud {
    pub url: String,
    pub router: Function,
    tools: Tools,
}

impl Cloud {
    /// `instances` is the number of processes that each function gets.
    pub async fn start(app: &App, streaming: bool, instances: usize) -> Self {
        Self::with(app, streaming, instances, &[]).await
    }

    /// The same, with further variables.
    pub async fn with(app: &App, streaming: bool, instances: usize, more: &[(&str, &str)]) -> Self {
        let tools = Tools::default();
        let aws = serve(services(app.tap.clone(), app.vault.clone(), tools.clone())).await;
        let environment = [
            ("AWS_ENDPOINT_URL", aws.as_str()),
            ("METERLINE_STACK", STACK),
            ("METERLINE_RESPONSE_MODE", if streaming { "stream" } else { "buffered" }),
            ("METERLINE_ISSUER", &app.issuer.server.url),
            ("METERLINE_AUDIENCES", crate::AUDIENCE),
        ];
        let environment = [&environment, more].concat();
        let families: [(&str, &[Entry]); 4] = [
            ("prompts", meterline_prompt_tools::ENTRIES),
            ("security", meterline_security_tools::ENTRIES),
            ("usage", meterline_usage_tools::ENTRIES),
            ("citations", meterline_citation_tools::ENTRIES),
        ];
        let mut functions = HashMap::new();
        for (family, entries) in families {
            for name in entries.iter().map(|entry| entry.spec.name) {
                functions.insert(
                    format!("{STACK}-{name}"),
                    Function::new(family, name, instances, &environment).await,
                );
            }
        }
        let name = meterline_server_tools::FUNCTION;
        functions.insert(
            format!("{STACK}-{name}"),
            Function::new("servers", name, instances, &environment).await,
        );
        tools.get_or_init(|| functions);
        let router = Function::new("router", "bootstrap", instances, &environment).await;
        Self { url: serve(gateway::api(router.clone())).await, router, tools }
    }

    /// Of every function that has started.
    pub fn process_ids(&self) -> Vec<u32> {
        let tools = self.tools.get().into_iter().flat_map(HashMap::values);
        tools.chain([&self.router]).flat_map(Function::process_ids).collect()
    }

    pub fn tool(&self, name: &str) -> &Function {
        &self.tools.get().unwrap()[&format!("{STACK}-{name}")]
    }
}

impl Drop for Cloud {
    fn drop(&mut self) {
        self.tools
            .get()
            .into_iter()
            .flat_map(HashMap::values)
            .chain([&self.router])
            .for_each(Function::stop);
    }
}

fn services(tap: Tap, vault: MemoryVault, tools: Tools) -> Router {
    let invoke = move |Path((_, name, operation)): Path<(String, String, String)>,
                       payload: Bytes| async move {
        let function = &tools.get().unwrap()[&name];
        if let Some(refusal) = function.refusal() {
            return refusal;
        }
        let failed = || ([("x-amz-function-error", "Unhandled")], "{}").into_response();
        let Some(reply) = function.invoke(payload).await else { return failed() };
        if operation == "invocations" {
            return match axum::body::to_bytes(reply.into_body(), PAYLOAD_BYTES).await {
                Ok(payload) => payload.into_response(),
                Err(_) => failed(),
            };
        }
        let chunks = reply
            .into_body()
            .into_data_stream()
            .map(|chunk| event("PayloadChunk", chunk.unwrap_or_default()));
        Body::from_stream(chunks.chain(stream::iter([event("InvokeComplete", "{}".into())])))
            .into_response()
    };
    let json_api = move |headers: HeaderMap, body: Bytes| async move {
        let request = Request::new(headers["x-amz-target"].to_str().unwrap(), &body);
        if request.operation == "GetSecretValue" {
            return secret(&vault, &body);
        }
        match tap.deliver(request).await {
            Ok(reply) => (StatusCode::from_u16(reply.status).unwrap(), reply.body).into_response(),
            Err(_) => StatusCode::INTERNAL_SERVER_ERROR.into_response(),
        }
    };
    Router::new()
        .route("/{version}/functions/{name}/{operation}", post(invoke))
        .route("/", post(json_api))
        .layer(axum::extract::DefaultBodyLimit::max(PAYLOAD_BYTES))
}

fn secret(vault: &MemoryVault, request: &[u8]) -> Response {
    let request: Value = serde_json::from_slice(request).unwrap();
    let secret = vault.read(request["SecretId"].as_str().unwrap()).unwrap();
    Json(json!({ "SecretString": secret.expose_secret() })).into_response()
}

/// One message of AWS's binary event stream.
fn event(kind: &'static str, payload: Bytes) -> Result<Vec<u8>, Infallible> {
    let header = |name: &'static str, value: &'static str| {
        Header::new(name, HeaderValue::String(value.into()))
    };
    let message = Message::new(payload)
        .add_header(header(":message-type", "event"))
        .add_header(header(":event-type", kind))
        .add_header(header(":content-type", "application/octet-stream"));
    let mut frame = Vec::new();
    aws_smithy_eventstream::frame::write_message_to(&message, &mut frame).unwrap();
    Ok(frame)
}
