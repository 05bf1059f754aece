//! A request as its caller sent it.

mod media;
mod rules;
mod survey;

use std::sync::OnceLock;

use meterline_domain::{JsonSize, limits::JSON_VALUES};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json, value::RawValue};

pub(crate) use self::rules::{chat_parameters, is_default};
pub use self::{rules::references, survey::Survey};
use crate::{
    Format, Invalid,
    conversation::{Content, Conversation},
    json::{Loose, Read, invalid, raw, sparse},
    tokenizer::tokens_in,
};

/// What travels from the router to the function that calls providers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sent {
    pub format: Format,
    /// A JSON object.
    pub body: Box<RawValue>,
    /// Those that [`Format::relays_header`] lets through.
    pub headers: Vec<(String, String)>,
    /// The provider that stores state which the request names. No other can serve it.
    pub stored_at: Option<String>,
    /// How many tokens of input that state adds.
    pub hidden_tokens: u64,
}

/// It has passed the rules that hold for every provider.
#[derive(Debug)]
pub struct Request {
    pub sent: Sent,
    pub survey: Survey,
    pub(crate) body: Value,
    /// Read only if some provider needs a translation.
    conversation: OnceLock<Read<Conversation>>,
}

impl Sent {
    pub fn new(format: Format, body: &Value) -> Self {
        Self::of(format, raw(body))
    }

    pub fn of(format: Format, body: Box<RawValue>) -> Self {
        Self { format, body, headers: Vec::new(), stored_at: None, hidden_tokens: 0 }
    }

    /// One prompt, as a chat.
    pub fn prompt(
        system: Option<&str>,
        user: &str,
        max_tokens: Option<u64>,
        temperature: Option<f64>,
    ) -> Self {
        let turns = system.map(|text| ("system", text)).into_iter().chain([("user", user)]);
        let messages: Value =
            turns.map(|(role, text)| json!({ "role": role, "content": text })).collect();
        let body =
            json!({ "messages": messages, "max_tokens": max_tokens, "temperature": temperature });
        Self::new(Format::Chat, &sparse(body))
    }
}

impl Request {
    pub fn read(sent: Sent) -> Result<Self, Invalid> {
        let body: Value =
            serde_json::from_str(sent.body.get()).or_else(|why| invalid("body", why))?;
        rules::check(sent.format, &body)?;
        let survey = Survey::of(&body, sent.hidden_tokens)?;
        Ok(Self { sent, survey, body, conversation: OnceLock::new() })
    }

    pub fn format(&self) -> Format {
        self.sent.format
    }

    /// What the caller asked for. A provider is sent its own name for the model.
    pub fn model(&self) -> Option<&str> {
        self.body["model"].as_str()
    }

    /// The person behind the call, if the client names one.
    pub fn end_user(&self) -> Option<&str> {
        let body = &self.body;
        let names =
            [body.text("safety_identifier"), body.text("user"), body["metadata"].text("user_id")];
        names.into_iter().find(|name| !name.is_empty())
    }

    /// The output cap that the caller stated.
    pub fn max_output(&self) -> Option<u64> {
        self.format().cap_names().iter().filter_map(|name| self.body[name].as_u64()).min()
    }

    /// The service tier that it asks for, if that is not the standard one.
    pub fn tier(&self) -> Option<&str> {
        let tier = self.body[self.tier_parameter()].as_str();
        tier.filter(|tier| !["auto", "default", "standard"].contains(tier))
    }

    pub fn tier_parameter(&self) -> &'static str {
        if self.format() == Format::Messages { "speed" } else { "service_tier" }
    }

    /// Whether the model is asked to think at length before it writes.
    pub fn asks_for_reasoning(&self) -> bool {
        let effort = self.effort().is_some_and(|effort| !["none", "minimal"].contains(&effort));
        effort || !["", "disabled"].contains(&self.body["thinking"].text("type"))
    }

    pub(crate) fn effort(&self) -> Option<&str> {
        self.body["reasoning_effort"].as_str().or(self.body["reasoning"]["effort"].as_str())
    }

    /// Whether a Responses request names stored state.
    pub fn has_references(&self) -> bool {
        self.format() == Format::Responses && !references(&self.body).is_empty()
    }

    /// A request of Codex's without the web search that it offers unasked, whatever its model.
    pub fn without_unasked_search(&self) -> Option<Sent> {
        let is_search = |tool: &Value| tool["type"] == "web_search";
        let is_codex =
            |(name, value): &(String, String)| name == "originator" && value.starts_with("codex");
        let is_offered = self.sent.headers.iter().any(is_codex)
            && self.body["tool_choice"] == "auto"
            && self.body.list("tools").iter().any(is_search);
        let mut body = is_offered.then(|| self.body.clone())?;
        body["tools"].as_array_mut()?.retain(|tool| !is_search(tool));
        Some(Sent { body: raw(&body), ..self.sent.clone() })
    }

    /// The texts that [`Sent::prompt`] was given.
    pub fn prompt_texts(&self) -> impl DoubleEndedIterator<Item = &str> {
        self.body.list("messages").iter().map(|message| message.text("content"))
    }

    /// Every piece of the caller's text, with its place, in fields that we know and those that we do not.
    pub fn texts(&self) -> Vec<(String, &str)> {
        survey::texts(&self.body)
    }

    /// The survey's ceiling and estimate by a tokenizer, which takes time. Other makers' tokenizers
    /// give up to half as many tokens again as OpenAI's.
    pub fn counted(&self) -> (u64, u64) {
        let Survey { ceiling, estimate, bytes, .. } = self.survey;
        let (counted, guessed) = (self.survey.counted(&self.body), tokens_in(bytes as usize));
        (ceiling - bytes.saturating_sub(guessed.max(counted * 3 / 2)), estimate - guessed + counted)
    }

    pub(crate) fn conversation(&self) -> Read<&Conversation> {
        let read = || self.format().read_request(&self.body).and_then(within_limits);
        self.conversation.get_or_init(read).as_ref().map_err(Clone::clone)
    }
}

/// A call's arguments came as a string, which the body's limits counted as one value. A translation
/// builds their tree.
fn within_limits(conversation: Conversation) -> Read<Conversation> {
    let values = conversation.blocks().map(|content| match content {
        Content::Call(call) => JsonSize::of(call.arguments.as_bytes()).values,
        _ => 0,
    });
    match values.sum() {
        ..=JSON_VALUES => Ok(conversation),
        values => invalid(
            "arguments",
            format!("the tool calls have {values} JSON values, and the limit is {JSON_VALUES}"),
        ),
    }
}
