//! From a model route's HTTP request to a call.

use std::sync::Arc;

use axum::{body::Bytes, http::HeaderMap};
use meterline_domain::Refusal;
use meterline_prompt_tools::Endpoint;
use meterline_tool::{Original, read_arguments};
use serde::Deserialize;
use serde_json::{Value, json, value::RawValue};
use sha2::{Digest, Sha256};

use crate::{ToolRequest, relayed, wire};

/// How the answer travels. It is no part of the request's identity, so a replay can be streamed.
const DELIVERY: [&str; 2] = ["stream", "stream_options"];

#[derive(Deserialize)]
pub(super) struct Delivery {
    pub stream: Option<bool>,
    pub stream_options: Option<StreamOptions>,
    /// Whether a response may be named later.
    pub store: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct StreamOptions {
    pub include_usage: Option<bool>,
}

impl ToolRequest {
    /// A call of one of the model routes, whose body may come to `limit` bytes.
    pub fn to_model(
        endpoint: Endpoint,
        headers: &HeaderMap,
        bytes: Bytes,
        limit: usize,
    ) -> Result<Self, Refusal> {
        let body: &RawValue = match endpoint {
            Endpoint::Embeddings => wire::checked_but_for_numbers(&bytes)?,
            _ => wire::checked(&bytes)?,
        };
        let idempotency_key = wire::idempotency_key(headers);
        // They serve only to tell another request under the same key.
        let arguments = match (&idempotency_key, endpoint) {
            (None, _) => json!({}),
            (_, Endpoint::Embeddings) => json!({ "sha256": hex::encode(Sha256::digest(&bytes)) }),
            _ => {
                let mut fields: serde_json::Map<_, _> = object(body)?;
                fields.retain(|name, _| !DELIVERY.contains(&name.as_str()));
                fields.into()
            }
        };
        let texts =
            headers.iter().filter_map(|(name, value)| Some((name.as_str(), value.to_str().ok()?)));
        let passed = texts.filter(|(name, value)| endpoint.format().relays_header(name, value));
        let passed = passed.map(|(name, value)| (name.into(), value.into())).collect();
        let original = Some(Arc::new(Original { body: body.to_owned(), headers: passed, limit }));
        let [name, ..] = endpoint.describe();
        let traceparent = wire::traceparent(headers);
        Ok(Self {
            bytes,
            original,
            project: relayed::project(headers),
            idempotency_key,
            traceparent,
            ..Self::new(name, arguments)
        })
    }
}

impl Delivery {
    pub fn of(original: &Original) -> Result<Self, Refusal> {
        let fields: indexmap::IndexMap<String, &RawValue> = object(&original.body)?;
        let small = |name: &str| match fields.get(name) {
            Some(json) if json.get().len() > 4096 => Err(Refusal::invalid(name, "it is too long")),
            json => Ok((name.to_owned(), json!(json))),
        };
        let settings = DELIVERY.into_iter().chain(["store"]).map(small);
        read_arguments(&settings.collect::<Result<Value, _>>()?)
    }
}

fn object<'a, T: Deserialize<'a>>(body: &'a RawValue) -> Result<T, Refusal> {
    serde_json::from_str(body.get())
        .map_err(|_| Refusal::invalid("body", "it must be a JSON object"))
}
