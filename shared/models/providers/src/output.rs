//! The answer on its way to the caller, in the caller's format: relayed, or written anew.

use meterline_domain::Tokens;
use serde::{Deserialize, Serialize, de::IgnoredAny};
use serde_json::Value;

use crate::{
    Event, Fields, Format, Piece, Request,
    formats::{Repair, Writer, write_event},
    json::fields_of,
    reply::{Reply, Step},
};

#[derive(Debug, Default, Serialize, Deserialize)]
pub struct Output {
    /// The whole answer, or as much of a cut one as was sent.
    pub body: Fields,
    /// A stream's last events, which say that it is complete. They wait for the audit item.
    pub ending: Vec<Event>,
}

pub(crate) struct Outlet<'a> {
    format: Format,
    streamed: bool,
    /// `None` in a relay.
    writer: Option<Box<dyn Writer + Send + Sync + 'a>>,
    repair: Repair,
    /// The piece that the writer has reached, and how much of it has been written, once it is open.
    reached: (usize, Option<usize>),
    whole: Value,
    /// A relayed whole answer that needed no change.
    untouched: Option<Fields>,
    ready: String,
    ending: Vec<Event>,
    /// How many came before the ending.
    events: usize,
}

impl<'a> Outlet<'a> {
    pub fn new(request: &'a Request, relayed: bool, streamed: bool, id: &str, model: &str) -> Self {
        let format = request.format();
        let conversation = (!relayed).then(|| request.conversation().ok()).flatten();
        let writer =
            conversation.map(|conversation| format.writer(request, conversation, id, model));
        let (reached, whole, untouched, ready, ending, events) = Default::default();
        Self {
            format,
            streamed,
            writer,
            repair: Repair::new(format, id, model),
            reached,
            whole,
            untouched,
            ready,
            ending,
            events,
        }
    }

    pub fn is_relay(&self) -> bool {
        self.writer.is_none()
    }

    pub fn relay_whole(&mut self, body: &[u8], mut json: Value) -> Step {
        if self.is_relay() {
            if !self.repair.whole(&mut json) {
                self.untouched = Some(serde_json::from_slice(body)?);
            }
            self.whole = json;
        }
        Ok(())
    }

    pub fn relay(&mut self, name: &str, data: &str, json: &mut Value) {
        if self.is_relay() {
            let repaired = self.repair.event(json).then(|| json.to_string());
            self.pass(
                (name != "message").then_some(name),
                repaired.as_deref().unwrap_or(data),
                json,
            );
        }
    }

    /// Writes what the reply has gained. Formats want one piece after another, so a piece waits
    /// while a call before it may yet get more arguments.
    pub fn translate(&mut self, reply: &Reply) {
        let Some(writer) = &mut self.writer else { return };
        let (pieces, mut events) = (&reply.completion.pieces, Vec::new());
        while let Some(piece) = pieces.get(self.reached.0) {
            let written = match (self.reached.1, piece) {
                (None, Piece::Call(call)) if call.name.is_empty() => break,
                (None, _) => {
                    writer.begin(&mut events);
                    writer.open(piece, &mut events);
                    0
                }
                (Some(written), _) => written,
            };
            if written < piece.text().len() {
                writer.more(piece, &piece.text()[written..], &mut events);
            }
            self.reached.1 = Some(piece.text().len());
            let is_whole = || {
                !matches!(piece, Piece::Call(_))
                    || serde_json::from_str::<IgnoredAny>(piece.text()).is_ok()
            };
            if !reply.ended && (self.reached.0 + 1 == pieces.len() || !is_whole()) {
                break;
            }
            writer.close(piece, &mut events);
            self.reached = (self.reached.0 + 1, None);
        }
        if reply.ended {
            writer.begin(&mut events);
        }
        self.write(events);
    }

    pub fn has_events(&self) -> bool {
        !self.ready.is_empty()
    }

    pub fn take(&mut self) -> String {
        std::mem::take(&mut self.ready)
    }

    pub fn finish(mut self, reply: &Reply, charged: &Tokens) -> Output {
        let is_sound = self.is_relay()
            && reply.completion.tokens.is_some()
            && self.format.is_finished(&self.whole);
        if reply.ended && !is_sound {
            let estimated = reply.completion.tokens.is_none();
            self.format.conclude(
                &mut self.whole,
                reply.completion.finish_reason,
                charged,
                estimated,
            );
            self.untouched = None;
        }
        // The provider's own ending stands unless something was missing from it.
        if self.streamed && reply.ended && !(is_sound && self.format.is_terminated(&self.ending)) {
            self.ending = self.format.ending(&self.whole, self.events, self.ending);
        }
        let ending = if reply.ended { self.ending } else { Vec::new() };
        Output { body: self.untouched.unwrap_or_else(|| fields_of(&self.whole)), ending }
    }

    fn write(&mut self, events: Vec<Value>) {
        for mut json in events {
            self.format.number(&mut json, self.events);
            match self.streamed {
                true => {
                    let Event { name, data } = self.format.event(&json);
                    self.pass(name.as_deref(), &data, &json);
                }
                false => self.format.assemble(&mut self.whole, &json),
            }
        }
    }

    fn pass(&mut self, name: Option<&str>, data: &str, json: &Value) {
        self.format.assemble(&mut self.whole, json);
        match !self.ending.is_empty() || self.format.is_ending(json) {
            true => self.ending.push(Event { name: name.map(Into::into), data: data.into() }),
            false => {
                write_event(name, data, &mut self.ready);
                self.events += 1;
            }
        }
    }
}
