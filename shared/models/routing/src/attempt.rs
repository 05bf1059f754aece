//! One try at one candidate, streamed or not, and what it costs.

use futures::future::BoxFuture;
use meterline_clients::secrets::Secrets;
use meterline_domain::{Line, LineKind, ProviderKind, Tokens};
use meterline_providers::{
    Cap, Completion, Credential, ErrorKind, Exchange, Fields, Output, ProviderError, Request,
    RequestId, Target, count_tokens, embed, send,
};
use serde_json::{json, value::to_raw_value};
use tokio::time::Instant;

use crate::{
    Answer, Candidate, Miss, ModelCall, USUAL_ANSWER_TOKENS, Work,
    burst::Burst,
    race::{Race, Wait},
    refusal,
};

/// Takes each piece of a streamed answer.
pub trait Listener: Sync {
    /// `owed` is what to book should the attempt never get to say more, when that has grown.
    fn hear(&self, events: String, owed: Option<Line>) -> BoxFuture<'_, ()>;
}

pub(crate) struct Attempt<'a, 'c> {
    pub call: &'c ModelCall<'a>,
    pub candidate: &'a Candidate,
    pub wait: Wait<'c>,
    max_output: u64,
    exchange: Option<Exchange<'a>>,
    /// An answer that is not a model's writing, with the provider's count.
    whole: (Fields, Option<Tokens>),
    request_id: Option<String>,
}

impl<'a, 'c> Attempt<'a, 'c> {
    pub fn new(
        call: &'c ModelCall<'a>,
        candidate: &'a Candidate,
        max_output: u64,
        race: &'c Race,
    ) -> Self {
        let wait = Wait::new(call, max_output, race);
        let (exchange, whole, request_id) = Default::default();
        Self { call, candidate, wait, max_output, exchange, whole, request_id }
    }

    /// A key that is rejected may just have been rotated. The new one is then tried.
    pub async fn run(&mut self, secrets: &Secrets, local: bool) -> Result<(), ProviderError> {
        use ErrorKind::{Forbidden, OutOfCredit, Unauthorized};
        let (started, provider) = (Instant::now(), &self.candidate.provider);
        match (self.ask(secrets, local).await, &provider.secret) {
            (Err(error), Some(name))
                if matches!(error.kind, Unauthorized | Forbidden | OutOfCredit)
                    && self.exchange.is_none()
                    && secrets.is_replaced(name, &provider.base_url, started).await =>
            {
                Box::pin(self.ask(secrets, local)).await
            }
            (ended, _) => ended,
        }
    }

    async fn ask(&mut self, secrets: &Secrets, local: bool) -> Result<(), ProviderError> {
        let Self { call, candidate: Candidate { provider, model, .. }, .. } = *self;
        let misconfigured = |why| ProviderError::new(ErrorKind::Misconfigured, why);
        if provider.kind == ProviderKind::Echo && !local {
            return Err(misconfigured("the echo provider runs only locally"));
        }
        let key = match &provider.secret {
            Some(name) => {
                Some(secrets.get_for(name, &provider.base_url).await.map_err(|error| {
                    tracing::error!(%error, "a provider's key is missing");
                    misconfigured(
                        "the provider's key could not be read; the operator's log has the cause",
                    )
                })?)
            }
            None => None,
        };
        let signs = key.is_none() && provider.kind == ProviderKind::Bedrock;
        let role = signs.then(meterline_clients::aws::credentials).flatten();
        let role = role.map(|credentials| (credentials, meterline_clients::aws::region()));
        let credential = match (&key, &role) {
            (Some(key), _) => Credential::Key(key),
            (_, Some((credentials, default_region))) => {
                Credential::Aws { credentials, default_region }
            }
            _ => Credential::None,
        };
        let timeout = call.deadline.saturating_duration_since(Instant::now());
        let (id, traceparent) = (RequestId::default(), call.traceparent);
        let target =
            Target { provider, model, credential, traceparent, timeout, request_id: Some(&id) };
        let asked = self.work(&target).await;
        self.request_id = id.into_inner();
        asked
    }

    async fn work(&mut self, target: &Target<'_>) -> Result<(), ProviderError> {
        match self.call.work {
            Work::Answer(request) => self.read(target, request).await?,
            Work::Embed(inputs) => self.whole = self.wait.on(embed(target, inputs)).await?,
            Work::Count(request) => {
                let counted = self.wait.on(count_tokens(target, request)).await?;
                self.whole = (counted, Some(Tokens::default()));
            }
        }
        self.wait.deliver()
    }

    async fn read(
        &mut self,
        target: &Target<'_>,
        request: &'a Request,
    ) -> Result<(), ProviderError> {
        let (call, tokens) = (self.call, self.max_output);
        let cap = Cap { tokens, is_models_own: self.candidate.own_cap == Some(tokens) };
        let sent = send(target, request, cap, call.listener.is_some(), call.id);
        self.exchange = Some(self.wait.on(sent).await?);
        let (mut owed, mut burst) = (0, Burst::default());
        while let Some(exchange) = &mut self.exchange {
            let more = tokio::select! {
                biased;
                more = self.wait.on(exchange.advance()) => {
                    if matches!(more, Ok(true)) && exchange.has_events() && burst.goes_on() {
                        continue;
                    }
                    more
                }
                () = burst.overdue() => Ok(true),
            };
            burst.passed();
            // What came with a failure is passed on too, unless the next model can still be asked.
            let passes = more.is_ok() || self.wait.delivered;
            let events = if passes { exchange.take_events() } else { String::new() };
            if let Some(listener) = call.listener.filter(|_| !events.is_empty()) {
                self.wait.deliver()?;
                // Often enough that a crash gives away no more than a twentieth.
                let output = self.output_tokens().max(1);
                let grown = output > owed + owed / 20;
                owed = if grown { output } else { owed };
                listener.hear(events, grown.then(|| self.guess(LineKind::Estimated, output))).await;
            }
            if !more? {
                break;
            }
        }
        Ok(())
    }

    pub fn conclude(self, ended: Result<(), ProviderError>) -> Result<Answer<'a>, Box<Miss>> {
        let candidate = self.candidate;
        let (line, cut, unseen) = match ended {
            Ok(()) => (self.charge(), None, None),
            Err(error) if self.wait.delivered => {
                let line = self.guess(LineKind::Estimated, self.output_tokens().max(1));
                (line, Some(refusal::cut(candidate, &error)), self.unseen(&error))
            }
            Err(error) => {
                let line = error.maybe_billed.then(|| self.waste(&error));
                let (model, request_id) = (candidate.label(), self.request_id);
                return Err(Miss { model, error, line, request_id }.into());
            }
        };
        let (completion, output) = match self.exchange {
            Some(exchange) => exchange.finish(&line.tokens),
            None => (Completion::default(), with_usage(self.call.work, self.whole.0, &line)),
        };
        let lowered_cap = Some(self.max_output).filter(|cap| *cap < candidate.max_output);
        Ok(Answer {
            candidate,
            completion,
            output,
            line,
            lowered_cap,
            cut,
            unseen,
            request_id: self.request_id,
        })
    }

    pub fn output_tokens(&self) -> u64 {
        self.completion().map_or(0, Completion::output_estimate)
    }

    fn completion(&self) -> Option<&Completion> {
        self.exchange.as_ref().map(Exchange::completion)
    }

    /// The charge for a finished answer.
    fn charge(&self) -> Line {
        let completion = self.completion();
        let line = match completion.map_or(self.whole.1, |it| it.tokens) {
            Some(tokens) => self.line(LineKind::Measured, tokens),
            None => self.guess(LineKind::Estimated, self.output_tokens().max(1)),
        };
        match completion.is_some_and(|it| it.unbilled) {
            true => Line { cost_usd: Default::default(), charged_usd: Default::default(), ..line },
            false => line,
        }
    }

    /// What the provider may bill for an attempt that gave the caller nothing.
    fn waste(&self, error: &ProviderError) -> Line {
        let unseen = match error.kind {
            // It may have gone on writing, or reasoning, to the end.
            ErrorKind::Timeout | ErrorKind::Overtaken | ErrorKind::AnswerTooLarge => {
                self.max_output
            }
            _ if self.call.listener.is_some() => 0,
            _ => USUAL_ANSWER_TOKENS,
        };
        self.guess(LineKind::Failed, unseen.max(self.output_tokens()))
    }

    /// A model that reasons until our time is up has billed for more than it showed.
    fn unseen(&self, error: &ProviderError) -> Option<Line> {
        let reasoned = self.exchange.as_ref().is_some_and(Exchange::has_reasoned);
        let output = self.max_output.saturating_sub(self.output_tokens());
        let tokens = Tokens { output, reasoning: output, ..Tokens::default() };
        (reasoned && error.kind == ErrorKind::Timeout)
            .then(|| self.call.route.line(LineKind::Failed, self.candidate, tokens, None))
    }

    fn guess(&self, kind: LineKind, output: u64) -> Line {
        let work = self.call.work;
        let guess = || Tokens { input: work.size().estimate, ..Tokens::default() };
        let prompt = self.completion().and_then(|it| it.tokens).unwrap_or_else(guess);
        let output = if matches!(work, Work::Answer(_)) { output.min(self.max_output) } else { 0 };
        self.line(kind, Tokens { output, ..prompt })
    }

    fn line(&self, kind: LineKind, mut tokens: Tokens) -> Line {
        let completion = self.completion();
        if kind != LineKind::Measured {
            tokens.web_searches =
                tokens.web_searches.max(completion.map_or(0, |it| it.web_searches));
        }
        let tier = completion.and_then(|it| it.tier.as_deref());
        self.call.route.line(kind, self.candidate, tokens, tier)
    }
}

fn with_usage(work: Work<'_>, mut body: Fields, line: &Line) -> Output {
    if matches!(work, Work::Embed(_)) {
        let mut usage =
            json!({ "prompt_tokens": line.tokens.input, "total_tokens": line.tokens.input });
        if line.kind == LineKind::Estimated {
            usage["estimated"] = true.into();
        }
        body.extend(to_raw_value(&usage).map(|usage| ("usage".into(), usage)));
    }
    Output { body, ending: Vec::new() }
}
