//! Which of a provider's formats a request goes in, and whether that provider can honour it.

use meterline_domain::{OpenAiFormat, Provider, ProviderKind};

use crate::{
    Format, Invalid, Request,
    conversation::{Content, Conversation, Media, Role, Shape, ToolChoice, for_claude},
    json::{Loose, Read, invalid},
    request::chat_parameters,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Wire {
    /// One that callers speak too.
    Shared(Format),
    Gemini,
    Converse,
    Echo,
}

/// How a request reaches a model.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Passage {
    pub wire: Wire,
    pub relayed: bool,
}

/// Names the first thing in the request that this model's provider cannot honour.
pub fn check(provider: &Provider, model: &str, request: &Request) -> Result<(), Invalid> {
    Passage::of(provider, model, request).map(drop)
}

impl Passage {
    pub fn of(provider: &Provider, model: &str, request: &Request) -> Read<Self> {
        let (chat, responses) = (Wire::Shared(Format::Chat), Wire::Shared(Format::Responses));
        let wires = match provider.kind {
            ProviderKind::OpenAi if !provider.speaks(OpenAiFormat::Responses) => vec![chat],
            ProviderKind::OpenAi
                if !provider.speaks(OpenAiFormat::Chat) || needs_responses(model, request) =>
            {
                vec![responses]
            }
            ProviderKind::OpenAi if request.format() == Format::Chat => vec![chat],
            // Responses keeps a model's reasoning from turn to turn, and chat has more settings.
            ProviderKind::OpenAi => vec![responses, chat],
            ProviderKind::Anthropic => vec![Wire::Shared(Format::Messages)],
            ProviderKind::Gemini => vec![Wire::Gemini],
            ProviderKind::Bedrock => vec![Wire::Converse],
            ProviderKind::Echo => vec![Wire::Echo],
        };
        let by = |wire: &Wire| Self::by(*wire, provider, request);
        by(&wires[0]).or_else(|why| wires[1..].iter().find_map(|wire| by(wire).ok()).ok_or(why))
    }

    pub fn by(wire: Wire, provider: &Provider, request: &Request) -> Read<Self> {
        let format = request.format();
        // A chat's own marks are taken out as it is relayed.
        let clean = format == Format::Chat || !request.survey.translated_before;
        let relayed = wire == Wire::Shared(format) && clean;
        if format == Format::Chat && !(relayed && provider.is_openais()) {
            chat_parameters(&request.body)?;
        }
        if !relayed {
            if request.tier().is_some() {
                return invalid(
                    request.tier_parameter(),
                    "a service tier cannot be translated for this provider",
                );
            }
            if let Some((param, reason)) = unsupported(wire, request.conversation()?) {
                let param = match (param, format) {
                    ("messages", Format::Responses) => "input",
                    ("stop", Format::Messages) => "stop_sequences",
                    (param, _) => param,
                };
                return invalid(
                    param,
                    format!(
                        "{:?} providers {reason}; change it, or use another model",
                        provider.kind
                    ),
                );
            }
        }
        Ok(Self { wire, relayed })
    }
}

/// Some models take only Responses, and from GPT-5.4 chat takes no tools while a model reasons.
fn needs_responses(model: &str, request: &Request) -> bool {
    let only =
        model.split('-').any(|word| ["pro", "codex", "research", "computer"].contains(&word));
    let version =
        model.strip_prefix("gpt-").and_then(|rest| rest.split('-').next()?.parse::<f64>().ok());
    let reasons = match request.effort() {
        Some("none") => false,
        Some(_) => version >= Some(5.4),
        None => version >= Some(5.6),
    };
    only && (model.starts_with("gpt-") || model.starts_with('o'))
        || reasons && !request.body.list("tools").is_empty()
}

fn unsupported(wire: Wire, it: &Conversation) -> Option<(&str, &'static str)> {
    const NO_SUCH: &str = "have no such setting";
    let (chat, responses) =
        (wire == Wire::Shared(Format::Chat), wire == Wire::Shared(Format::Responses));
    let claude_like = matches!(wire, Wire::Shared(Format::Messages) | Wire::Converse);
    let called = it.blocks().any(|content| matches!(content, Content::Call(_)));
    let linked = it.blocks().any(|content| match content {
        Content::Image(Media::Url(_)) => matches!(wire, Wire::Gemini | Wire::Converse),
        Content::Document(Media::Url(_)) => matches!(wire, Wire::Gemini | Wire::Converse) || chat,
        _ => false,
    });
    Some(match &it.shape {
        _ if wire == Wire::Echo && it.shape != Shape::Text => {
            ("response_format", "only repeat the prompt")
        }
        _ if wire == Wire::Echo => {
            let forced = !matches!(it.tool_choice, ToolChoice::Auto | ToolChoice::None);
            return forced.then_some(("tool_choice", "call no tools"));
        }
        _ if linked => ("messages", "take an image or a file only as a data URL"),
        _ if chat => return None,
        _ if !it.chat_only.is_empty() => (it.chat_only.keys().next()?, NO_SUCH),
        _ if claude_like && it.temperature > Some(1.0) => ("temperature", "take at most 1"),
        _ if (claude_like || responses) && it.seed.is_some() => ("seed", NO_SUCH),
        _ if (claude_like || responses) && it.frequency_penalty.is_some() => {
            ("frequency_penalty", NO_SUCH)
        }
        _ if (claude_like || responses) && it.presence_penalty.is_some() => {
            ("presence_penalty", NO_SUCH)
        }
        _ if responses && !it.stop.is_empty() => ("stop", "have no stop sequences for this model"),
        _ if (responses || wire == Wire::Converse) && it.top_k.is_some() => ("top_k", NO_SUCH),
        Shape::Json if claude_like => ("response_format", "need a `json_schema` to answer in JSON"),
        Shape::Schema { schema, .. } if claude_like && for_claude(schema).is_none() => {
            ("response_format", "need every object in a schema to list its properties")
        }
        _ if wire == Wire::Converse && called && it.tools.is_empty() => {
            ("tools", "need them after a tool call")
        }
        _ if wire == Wire::Converse && called && it.tool_choice == ToolChoice::None => {
            ("tool_choice", "cannot take `none` after a tool call")
        }
        _ if !responses && it.turns.iter().all(|turn| turn.role == Role::System) => {
            ("messages", "need a user message")
        }
        _ => return None,
    })
}
