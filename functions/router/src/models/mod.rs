//! The model routes: providers' own formats, over the one call function.

mod error;
mod list;
mod read;
mod stream;

use std::{sync::Arc, time::Duration};

use axum::{
    Extension,
    body::Body,
    extract::State,
    http::{HeaderMap, HeaderValue, StatusCode},
    middleware::map_response,
    response::Response,
    routing::{get, post},
};
use futures::StreamExt;
use jiff::Timestamp;
use meterline_domain::{Code, HoldId, JsonSize, Refusal};
use meterline_meter::Answer;
use meterline_prompt_tools::{Endpoint, STREAMED_FIELD, Streamed, remember};
use meterline_providers::{Fields, Format};
use meterline_tool::{Note, Notes, RequestContext, raw};
use tokio::time::Instant;

use self::{error::Failure, read::Delivery, stream::Stream};
use crate::{
    Gateway, Session, ToolRequest,
    address::BaseUrl,
    body,
    routes::Routes,
    running::{Running, Update, detached, event_stream},
    sdk_headers::Waiting,
    wire,
};

/// Silences to sit out before the headers go, after which a refusal can no longer be a status.
const PATIENCE: usize = 4;
/// A request with no more has at most 17 inputs, whose longest vectors come to under 4 MB.
const FEW_VALUES: usize = 20;

/// A call with what its route knows of it.
struct ModelCall {
    gateway: Arc<Gateway>,
    session: Session,
    request: ToolRequest,
    /// Whether later requests may name the response.
    stores: bool,
}

struct Answered {
    /// With `meter` and `audit`.
    body: Fields,
    streamed: Option<Streamed>,
    audit: HoldId,
}

pub(crate) fn routes() -> Routes {
    let routes = Endpoint::ALL.into_iter().fold(Routes::new(), |routes, endpoint| {
        let handler = async move |State(gateway), Extension(base), headers: HeaderMap, body| {
            let served = serve(endpoint, gateway, &base, &headers, body).await;
            served.unwrap_or_else(|failure| failure.response(endpoint.format()))
        };
        routes.route(endpoint.describe()[1], post(handler))
    });
    // What was never admitted has no audit item, and gets an id of the same form.
    let name = async |response| identified(response, Some(&HoldId::new(Timestamp::now())));
    (routes.route("/v1/models", get(list::list)).route("/v1/models/{*id}", get(list::show)))
        .route_layer(map_response(name))
}

async fn serve(
    endpoint: Endpoint,
    gateway: Arc<Gateway>,
    base: &BaseUrl,
    headers: &HeaderMap,
    body: Body,
) -> Result<Response, Failure> {
    let (arrived, format) = (Instant::now(), endpoint.format());
    let mut session = gateway.authenticate(headers, base).await?;
    let limit = gateway.options.model_body_bytes();
    let read = body::read_up_to(body, limit).await.and_then(|bytes| {
        let request = ToolRequest::to_model(endpoint, headers, bytes, limit)?;
        let delivery = Delivery::of(request.original.as_deref().ok_or_else(Refusal::internal)?)?;
        Ok((request, delivery))
    });
    let (request, delivery) = match read {
        Ok(read) => read,
        Err(refusal) => {
            return Err(gateway.vouch(&mut session).await.err().unwrap_or(refusal).into());
        }
    };
    let streamed = delivery.stream == Some(true) && matches!(endpoint, Endpoint::Answer(_));
    let (waiting, id) = (Waiting::new(headers, arrived), HoldId::new(gateway.books.clock.now()));
    let request = ToolRequest {
        id: Some(id.clone()),
        arrived,
        sdk_try: waiting.attempt.clone(),
        deadline: arrived + gateway.options.patience(streamed),
        ..request
    };
    let stores = format == Format::Responses && delivery.store != Some(false);
    let call = ModelCall { gateway, session, request, stores };
    if streamed {
        let include_usage = delivery.stream_options.and_then(|options| options.include_usage);
        let stream = Stream::new(format, include_usage == Some(true));
        // Codex compacts only when a stream tells it that the prompt is too long.
        let is_codex =
            wire::header(headers, "originator").is_some_and(|it| it.starts_with("codex"));
        let response = relay(call, stream, waiting.timeout, is_codex).await;
        waiting.reply();
        return response.map(|response| identified(response, Some(&id)));
    }
    // Lambda returns no more than 6 MB from an invocation that is not streamed.
    let may_be_large = endpoint == Endpoint::Embeddings && is_batch(&call.request.bytes);
    let notes = if may_be_large { Notes::channel().0 } else { Notes::default() };
    let Answered { body, audit, .. } = detached(call.run(notes.into())).await??;
    Ok(identified(wire::json(StatusCode::OK, wire::text(&body)), Some(&audit)))
}

fn is_batch(embeddings_request: &[u8]) -> bool {
    let JsonSize { values, listed_numbers, .. } = JsonSize::of(embeddings_request);
    values - listed_numbers > FEW_VALUES
}

async fn relay(
    call: ModelCall,
    mut stream: Stream,
    timeout: Option<Duration>,
    is_codex: bool,
) -> Result<Response, Failure> {
    let buffered = call.gateway.options.buffered;
    // A buffered reply gains nothing from pieces, and a whole answer can still fall back.
    let mut running =
        Running::start(|notes| call.run(if buffered { Arc::default() } else { notes }))
            .within(timeout);
    let mut silences = 0;
    let first = loop {
        match running.next().await {
            Update::Silence if buffered || silences + 1 < PATIENCE => silences += 1,
            Update::Done(outcome) => {
                let in_stream = |failure: &Failure| {
                    failure.delivered().is_some()
                        || is_codex && failure.refusal.code == Code::ContextLengthExceeded
                };
                let (audit, ended) = match outcome? {
                    Ok(answered) => (Some(answered.audit.clone()), Ok(answered)),
                    Err(failure) if in_stream(&failure) => (failure.audit().cloned(), Err(failure)),
                    Err(failure) => return Err(failure),
                };
                let response = event_stream(futures::stream::iter([stream.end(ended)]));
                return Ok(identified(response, audit.as_ref()));
            }
            update => break update,
        }
    };
    Ok(event_stream(running.updates(first).map(move |update| match update {
        Update::Note(Note::Chunk { events, .. }) => stream.pass(events),
        Update::Note(_) | Update::Silence => stream.keep_alive(),
        // The call has returned, so its audit item is durable.
        Update::Done(outcome) => stream.end(outcome.unwrap_or_else(|refusal| Err(refusal.into()))),
    })))
}

impl ModelCall {
    async fn run(mut self, notes: Arc<Notes>) -> Result<Answered, Failure> {
        self.request.notes = notes;
        let answer = self.gateway.call(&mut self.session, &self.request).await?;
        let answered = Answered::of(&answer).ok_or_else(|| Failure::of(&answer))?;
        // It is charged, so it goes out even if it cannot be named later.
        if self.stores
            && let Err(refusal) = self.remember(&answered).await
        {
            tracing::warn!(code = ?refusal.code, "a response was not stored");
        }
        Ok(answered)
    }

    async fn remember(&self, answered: &Answered) -> Result<(), Refusal> {
        let deployment = self.gateway.deployment().await?;
        let original = self.request.original.as_deref();
        let context =
            RequestContext { original, ..self.gateway.context(&self.session, &deployment) };
        remember(&context, &serde_json::json!(answered.body)).await
    }
}

impl Answered {
    fn of(answer: &Answer) -> Option<Self> {
        let mut body: Fields = serde_json::from_str(answer.result.as_ref().ok()?.get()).ok()?;
        let streamed = body.shift_remove(STREAMED_FIELD);
        let streamed = streamed.and_then(|json| serde_json::from_str(json.get()).ok());
        for (name, value) in wire::receipt(answer).as_object()? {
            body.insert(name.clone(), raw(value));
        }
        Some(Self { body, streamed, audit: answer.audit.clone() })
    }
}

/// Names the audit item under OpenAI's header and Anthropic's, unless one is named already.
fn identified(mut response: Response, audit: Option<&HoldId>) -> Response {
    if let Some(Ok(id)) = audit.map(|id| HeaderValue::from_str(id.as_str())) {
        for name in ["x-request-id", "request-id"] {
            response.headers_mut().entry(name).or_insert(id.clone());
        }
    }
    response
}
