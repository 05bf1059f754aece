//! What the tools that read the corpus share.

use std::time::Duration;

use meterline_corpus::{Reader, Record};
use meterline_domain::{Code, Corpus as Sources, Money, Need, Refusal};
use meterline_tool::{Outcome, Prepared, Replay, RequestContext, Route, Spec};
use serde::{Deserialize, Serialize};
use serde_json::json;

use crate::{
    GUIDANCE_VERSION,
    envelope::{Envelope, enveloped},
    prices::{Price, price},
};

pub const WINDOW: Duration = Duration::from_secs(60);
const LONGEST_ID: usize = 64;
/// A long caption with three parallel citations is a few hundred bytes.
const LONGEST_CITATION: usize = 2_000;

pub const fn reading(name: &'static str, description: &'static str, route: Route) -> Spec {
    Spec { replay: Replay::Arguments(WINDOW), ..enveloped(name, description, route) }
}

/// A read's arguments, with the settings that its function needs.
#[derive(Serialize, Deserialize)]
pub struct Read<Input> {
    pub input: Input,
    pub price: Money,
    pub sources: Sources,
}

impl<Input: Serialize> Read<Input> {
    pub async fn prepare(
        input: Input,
        cost: Price,
        context: &RequestContext<'_>,
    ) -> Result<Prepared<Self>, Refusal> {
        Ok(Prepared { basis: basis(context).await?, ..Self::on_any_corpus(input, cost, context) })
    }

    /// For an answer that no change of the case law could alter.
    pub fn on_any_corpus(
        input: Input,
        cost: Price,
        context: &RequestContext<'_>,
    ) -> Prepared<Self> {
        let (price, sources) = (price(context.deployment, cost), context.deployment.corpus.clone());
        Prepared { need: Need::money(price), ..Prepared::free(Self { input, price, sources }) }
    }
}

/// An answer holds for the case law and the rules that it was worked out from.
pub async fn basis(context: &RequestContext<'_>) -> Result<Option<String>, Refusal> {
    let edition = meterline_corpus::edition(context.store).await?;
    Ok(Some(json!([edition, context.deployment.corpus, GUIDANCE_VERSION]).to_string()))
}

/// Only an answer is charged.
pub fn outcome<Data: Serialize>(
    answer: Result<Envelope<Data>, Refusal>,
    price: Money,
) -> Outcome<Envelope<Data>> {
    answer.map_or_else(|refusal| Err(refusal).into(), |answer| answer.charged(price).into())
}

pub fn check_length(field: &str, text: &str, most: usize) -> Result<(), Refusal> {
    if text.trim().is_empty() {
        return Err(Refusal::invalid(field, "it is empty"));
    }
    if text.len() > most {
        let problem = format!("it is {} bytes, and the limit is {most}", text.len());
        return Err(Refusal::invalid(field, problem));
    }
    Ok(())
}

pub fn check_id(field: &str, id: &str) -> Result<(), Refusal> {
    check_length(field, id, LONGEST_ID)
}

pub fn check_citation(field: &str, citation: &str) -> Result<(), Refusal> {
    check_length(field, citation, LONGEST_CITATION)
}

pub async fn record(reader: &Reader<'_>, id: &str) -> Result<Record, Refusal> {
    reader.records(&[id.into()]).await?.remove(id).ok_or_else(|| {
        let message = format!(
            "No case has the id `{id}`. Ids come from `search_cases` and from a verification's \
             `sources`."
        );
        Refusal::new(Code::NotFound, message)
    })
}

pub fn source_unavailable() -> Refusal {
    Refusal::new(Code::Unavailable, "The case law source did not answer. Nothing was charged.")
        .retry_in(Duration::from_secs(30))
}
