//! Invoke: runs a tool once, and says what came of it even if the tool never does.

use std::{sync::Arc, time::Duration};

use meterline_domain::{Allowance, Code, Refusal, limits};
use meterline_meter::{Claim, Hold, Renewals};
use meterline_tool::{Invocation, Notes, Outcome, Replay, Report};
use serde_json::json;
use tokio::time::{Instant, timeout_at};

use crate::{Gateway, Session, ToolRequest, catalog::Resolved, wire};

/// A tool ends itself at the deadline. This is how long we wait to hear that it has.
const LAST_WORD: Duration = Duration::from_millis(1500);
/// How often a tool may ask for a larger hold.
const RAISES: usize = 2;
/// Room for the fields around an answer's 2 MB of content.
const ENVELOPE_BYTES: usize = 128 * 1024;

impl Gateway {
    pub(crate) async fn invoke(
        &self,
        session: &Session,
        request: &ToolRequest,
        tool: &Resolved,
        claim: &mut Claim,
        hold: &mut Hold,
    ) -> Report {
        if !self.books.meter.is_still_leased(claim).await {
            let refusal = Refusal::new(
                Code::Unavailable,
                "The call waited too long to start. Nothing was charged.",
            );
            return Err(refusal.retry_in(Duration::from_secs(1))).into();
        }
        let claim = &*claim;
        let notes = if tool.rules.streams { request.notes.clone() } else { Arc::default() };
        if tool.rules.reads_books {
            drop(self.books.meter.finish_dead_calls(&session.caller.account).await);
        }
        let mut renewals = Renewals::default();
        let running = self.run_tool(session, request, tool, claim, hold, &notes);
        let finished = tokio::select! {
            biased;
            finished = timeout_at(tool.deadline + LAST_WORD, running) => finished,
            never = self.books.replays.watch_caller(claim) => match never {},
            () = self.books.meter.keep_leased(claim, &notes, &mut renewals) => Ok(None),
        };
        hold.renewed(renewals);
        let silence = match finished {
            // Output that has been sent is charged, whatever its size.
            Ok(Some(report)) if !notes.owed().is_empty() => return report,
            Ok(Some(report)) => return self.fit_reply(request, report),
            Ok(None) | Err(_) if matches!(tool.rules.replay, Replay::Once(_)) => {
                Refusal::outcome_unknown("The call was started, and no answer came.")
            }
            Ok(None) => {
                Refusal::new(Code::Unavailable, "The tool failed to run. Nothing was charged.")
                    .retry_in(Duration::from_secs(1))
            }
            Err(_) => too_slow(),
        };
        let (refusal, lines) = match notes.owed() {
            owed if owed.is_empty() => (silence, tool.prepared.expected.iter().cloned().collect()),
            owed => {
                let message = "The answer was cut, and the part that was sent is charged.";
                let details = Some(json!({ "completion": null }).into());
                (Refusal { details, ..Refusal::new(silence.code, message) }, owed)
            }
        };
        Report { lines, ..Err(refusal).into() }
    }

    /// `None` if the tool was lost. It is asked again only after it has said that it did nothing.
    async fn run_tool(
        &self,
        session: &Session,
        request: &ToolRequest,
        tool: &Resolved,
        claim: &Claim,
        hold: &mut Hold,
        notes: &Arc<Notes>,
    ) -> Option<Report> {
        let mut resume = None;
        for _ in 0..=RAISES {
            let Some(time_left) = tool.deadline.checked_duration_since(Instant::now()) else {
                break;
            };
            let held = hold.allowance();
            let invocation = Invocation {
                id: hold.id.clone(),
                caller: session.caller.clone(),
                at: hold.admitted_at(),
                allowance: Allowance { money: held.money + claim.paid(), ..held },
                time_left,
                traceparent: request.traceparent.clone(),
                streamed: notes.wanted(),
                job: tool.prepared.job.clone(),
                resume: resume.clone(),
            };
            let need =
                match self.tools.invoke(&tool.rules.function, invocation, notes.clone()).await {
                    Outcome::Finished(report) => return Some(*report),
                    Outcome::Lost => return None,
                    Outcome::NeedsMore(need) => need.less(claim.paid()),
                    Outcome::Paused { need, state } => {
                        // Where there is no more to be had, it goes on with what it has.
                        drop(self.books.meter.raise(hold, &need).await);
                        resume = Some(state);
                        continue;
                    }
                };
            if let Err(refusal) = self.books.meter.raise(hold, &need).await {
                return Some(Err(refusal).into());
            }
        }
        Some(Err(too_slow()).into())
    }

    /// Voids an answer that the reply could not carry, before it is charged.
    fn fit_reply(&self, request: &ToolRequest, mut report: Report) -> Report {
        /// Lambda's 6 MB, less what a batch may already have taken.
        const BUFFERED_ROOM: usize = 4500 * 1024;
        let Ok(answer) = report.result.as_ref().map(|answer| answer.get()) else { return report };
        // A model route's answer has met its format's own limit.
        let is_tools = request.original.is_none();
        let escaped = || match request.name.as_str() {
            // A stream of Responses has the answer five times.
            "openai_responses" => 5 * wire::escaped_len(answer),
            _ if !is_tools => wire::escaped_len(answer),
            // MCP sends it twice, and one of the two is escaped once more.
            _ => 4 * wire::escaped_len(answer) - 2 * answer.len(),
        };
        let problem = if is_tools && answer.len() > limits::ANSWER_BYTES + ENVELOPE_BYTES {
            "The answer is over the limit of 2 MB."
        } else if self.options.buffered && escaped() > BUFFERED_ROOM {
            "Once escaped, the answer is over the 6 MB that this deployment can send in buffered mode."
        } else {
            return report;
        };
        let message = format!("{problem} Ask for less. Nothing was charged.");
        report.void(Refusal::new(Code::TooLarge, message));
        report
    }
}

fn too_slow() -> Refusal {
    Refusal::new(Code::Timeout, "The call did not finish in time. Nothing was charged.")
}
