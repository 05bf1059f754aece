//! An attempt's life: choose the format, send the request, read the reply.

use std::time::Instant;

use meterline_domain::Tokens;
use reqwest::Response;
use secrecy::SecretString;
use serde_json::Value;

use crate::{
    Cap, Completion, ErrorKind, Fields, Format, Output, ProviderError, Request, Target, echo,
    formats::Call,
    framing::{Framing, WIRE_BYTES},
    http::{Post, read_body},
    json::raw,
    last_event::LastEvent,
    output::Outlet,
    reply::{Reply, Step},
    wire::{Passage, Wire},
};

/// A request is changed and sent again at most this often. A provider bills none that it rejects.
const RESENDS: usize = 3;
/// A stream is mostly the framing of its events.
const STREAM_BYTES: usize = 128 * 1024 * 1024;

/// A reply that is being read. Dropping it hangs up on the provider.
pub struct Exchange<'a> {
    source: Source,
    wire: Wire,
    reply: Reply,
    outlet: Outlet<'a>,
    secrets: Vec<SecretString>,
    /// The cap that was sent in the end.
    pub max_output: u64,
}

enum Source {
    Whole(Response),
    Stream {
        response: Response,
        framing: Framing,
        last: Box<LastEvent>,
        bytes: usize,
    },
    /// Echo's words.
    Words(std::vec::IntoIter<String>),
}

/// Returns as soon as the provider accepts the request. `id` names the answer if it is translated.
pub async fn send<'a>(
    target: &Target<'_>,
    request: &'a Request,
    cap: Cap,
    stream: bool,
    id: &str,
) -> Result<Exchange<'a>, ProviderError> {
    let passage = Passage::of(target.provider, target.model, request);
    let passage = passage.map_err(|why| ProviderError::new(ErrorKind::Unsupported, why))?;
    // Some servers read a cap of 0 as no cap, and most read it into 32 bits.
    let tokens = request.max_output().unwrap_or(u64::MAX).min(cap.tokens).min(i32::MAX as u64);
    if tokens == 0 {
        return Err(ProviderError::new(ErrorKind::InvalidRequest, "the output cap is 0"));
    }
    let mut call = Call::new(target, request, passage, Cap { tokens, ..cap }, stream);
    let (secrets, mut reply) = (target.credential.secrets(), Reply::default());
    let source = match passage.wire {
        Wire::Echo => Source::Words(echo::answer(&call, &mut reply).into_iter()),
        _ => {
            let response =
                post(&mut call, &mut reply).await.map_err(|error| error.without(&secrets))?;
            let framing =
                if call.passage.wire == Wire::Converse { Framing::aws() } else { Framing::sse() };
            if stream {
                Source::Stream { response, framing, last: Box::default(), bytes: 0 }
            } else {
                Source::Whole(response)
            }
        }
    };
    reply.one_call_at_most = call.conversation().is_some_and(|it| it.one_call_at_most);
    let outlet = Outlet::new(request, call.passage.relayed, stream, id, target.model);
    Ok(Exchange {
        source,
        wire: call.passage.wire,
        reply,
        outlet,
        secrets,
        max_output: call.cap.tokens,
    })
}

async fn post(call: &mut Call<'_>, reply: &mut Reply) -> Result<Response, ProviderError> {
    let (started, mut resends) = (Instant::now(), 0);
    loop {
        let post = call.post();
        reply.request = post.body.clone();
        match post.send(call.target, started).await {
            Err(error) if resends < RESENDS && call.adapt(&error, &reply.request) => resends += 1,
            sent => return sent.map_err(|error| error.in_own_words(call.passage.relayed)),
        }
    }
}

impl Exchange<'_> {
    /// Reads whatever the provider sends next. Returns whether more is to come. A stream loses
    /// nothing if this is dropped while it waits.
    pub async fn advance(&mut self) -> Result<bool, ProviderError> {
        let read = self.read().await;
        self.outlet.translate(&self.reply);
        let relayed = self.outlet.is_relay();
        read.map_err(|error| error.without(&self.secrets).in_own_words(relayed))?;
        Ok(!self.reply.ended)
    }

    pub fn completion(&self) -> &Completion {
        &self.reply.completion
    }

    /// Whether the model has reasoned, so that it may be billing for output that was not seen.
    pub fn has_reasoned(&self) -> bool {
        self.reply.reasoned
    }

    /// Whether a stream has events for the caller. It has none until the model has written
    /// something, so that an attempt which fails sooner can still fall back.
    pub fn has_events(&self) -> bool {
        self.outlet.has_events() && (self.reply.has_output() || self.reply.ended)
    }

    pub fn take_events(&mut self) -> String {
        if self.has_events() { self.outlet.take() } else { String::new() }
    }

    /// `charged` is the usage to show if the provider gave none that can be used.
    pub fn finish(self, charged: &Tokens) -> (Completion, Output) {
        let output = self.outlet.finish(&self.reply, charged);
        (self.reply.completion, output)
    }

    async fn read(&mut self) -> Step {
        let Self { source, wire, reply, outlet, .. } = self;
        let (response, framing, last, bytes) = match source {
            Source::Words(words) => {
                return match words.next() {
                    Some(word) => reply.text(&word),
                    None => echo::end(reply),
                };
            }
            Source::Whole(response) => {
                let body = read_body(response, WIRE_BYTES).await?;
                let json: Value = serde_json::from_slice(&body)?;
                wire.read_whole(reply, &json)?;
                reply.end()?;
                return outlet.relay_whole(&body, json);
            }
            Source::Stream { response, framing, last, bytes } => (response, framing, last, bytes),
        };
        let mut on_event = |name: &str, data: &str, failed: bool| {
            if reply.ended {
                return Ok(());
            }
            match last.read(data) {
                Ok(json) if failed => return Err(reply.error(Some(name), json)),
                Ok(json) => {
                    wire.read_event(reply, name, json)?;
                    outlet.relay(name, data, json);
                    outlet.translate(reply);
                }
                Err(_) if data.trim() == "[DONE]" => return reply.end(),
                Err(_) if !["", "message", "error"].contains(&name) && outlet.is_relay() => {
                    outlet.relay(name, data, &mut Value::Null)
                }
                Err(error) => return Err(error.into()),
            }
            Ok(())
        };
        let closed = match response.chunk().await {
            Ok(Some(chunk)) if *bytes + chunk.len() > STREAM_BYTES => {
                return Err(ProviderError::too_large());
            }
            Ok(Some(chunk)) => {
                *bytes += chunk.len();
                // Whatever follows the terminator is of no account.
                return framing
                    .feed(chunk, &mut on_event)
                    .or_else(|error| if reply.ended { Ok(()) } else { Err(error) });
            }
            Ok(None) => framing.close(&mut on_event),
            Err(error) => Err(error.into()),
        };
        // An answer that has its finish reason is whole, whatever becomes of the terminator.
        match (reply.ended, reply.reason) {
            (true, _) => Ok(()),
            (false, Some(_)) => reply.end(),
            (false, None) => closed.and(Err(ProviderError::cut_short())),
        }
    }
}

/// The answer to a Messages request's `count_tokens`: the provider's own, or else our estimate.
pub async fn count_tokens(target: &Target<'_>, request: &Request) -> Result<Fields, ProviderError> {
    let passage = Passage::of(target.provider, target.model, request);
    if passage.is_ok_and(|it| it.relayed && it.wire == Wire::Shared(Format::Messages)) {
        let mut body: Fields = serde_json::from_str(request.sent.body.get())?;
        body.insert("model".into(), raw(&target.model));
        let post = Post {
            headers: &request.sent.headers,
            ..Post::new(&["messages", "count_tokens"], &body)
        };
        match post.send(target, Instant::now()).await {
            Ok(mut response) => {
                return Ok(serde_json::from_slice(&read_body(&mut response, WIRE_BYTES).await?)?);
            }
            // A compatible server may have no such route.
            Err(error) if error.status == Some(404) => {}
            Err(error) => {
                return Err(error.without(&target.credential.secrets()).in_own_words(true));
            }
        }
    }
    Ok([("input_tokens".into(), raw(&request.counted().1)), ("estimated".into(), raw(&true))]
        .into())
}
