//! `extract_citations`: finds citations, and checks nothing.

use meterline_citations::{Citation, MOST_CITATIONS, extract_first};
use meterline_domain::{Code, Refusal};
use meterline_tool::{
    Call, Method, Outcome, Prepared, RequestContext, Route, Spec, Tool, check_text,
};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::{
    Context,
    envelope::{Envelope, Searched},
    prices::{EXTRACT, weight_of_text},
    read::{Read, reading},
};

pub struct ExtractCitations;

#[derive(Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Input {
    /// Plain text or Markdown, up to 1 MB.
    text: String,
}

#[derive(Serialize, JsonSchema)]
pub struct Data {
    citations: Vec<Citation>,
}

impl Tool for ExtractCitations {
    const SPEC: Spec = reading(
        "extract_citations",
        "Find the citations in a text: cases, short forms, `Id.`, `supra`, statutes and journals, \
         with their parts and offsets in code points. Nothing is verified, and a reporter that \
         does not exist has `known_reporter: false`. It is free by default.",
        Route(Method::Post, "/v1/citations/extract"),
    );

    type Input = Input;
    type Job = Read<Input>;
    type Output = Envelope<Data>;
    type Context = Context;

    async fn prepare(
        input: Input,
        context: &RequestContext<'_>,
    ) -> Result<Prepared<Self::Job>, Refusal> {
        check_text("text", &input.text)?;
        let weight = weight_of_text(&input.text);
        Ok(Prepared { weight, ..Read::on_any_corpus(input, EXTRACT, context) })
    }

    async fn run(_: &Context, job: Self::Job, _: &Call) -> Outcome<Self::Output> {
        let data = Data { citations: extract_first(&job.input.text, MOST_CITATIONS) };
        if data.citations.len() >= MOST_CITATIONS {
            let message = format!(
                "This has {MOST_CITATIONS} citations or more, so the answer would be over 2 MB. \
                 Nothing was charged. Split it."
            );
            return Err(Refusal::new(Code::TooLarge, message)).into();
        }
        let coverage = Searched::noted("These citations were only read. None was verified.");
        Envelope::new(data, Vec::new(), coverage).charged(job.price).into()
    }
}
