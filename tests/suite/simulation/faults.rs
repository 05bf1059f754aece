//! What goes wrong between a router and the store, and between a router and a tool.

use std::{
    future::pending,
    sync::{Arc, Mutex},
    time::Duration,
};

use fastrand::Rng;
use futures::{FutureExt, future::BoxFuture};
use meterline_domain::{Allowance, Code, Need, Refusal};
use meterline_embedded::{Engine, Request, connect};
use meterline_store::Store;
use meterline_tests::{Fault, suffer};
use meterline_tool::{Invocation, Note, Notes, Outcome, Tools};
use tokio::{sync::Notify, time::sleep};

use super::{
    escrow::Escrow,
    model::{Log, Run},
};

tokio::task_local! {
    /// The logical request that this task is sending, and the switch that kills it.
    pub static CALLER: (usize, Arc<Notify>);
}

#[derive(Clone)]
pub struct Chaos {
    pub rng: Arc<Mutex<Rng>>,
    /// The share of steps that go wrong.
    pub rate: f64,
    pub log: Arc<Mutex<Log>>,
}

impl Chaos {
    pub fn fork(&self) -> Rng {
        self.rng.lock().unwrap().fork()
    }

    pub fn store(&self, engine: &Engine) -> Store {
        let (chaos, engine) = (self.clone(), engine.clone());
        connect(move |request| {
            let (mut rng, rate, engine) = (chaos.fork(), chaos.rate, engine.clone());
            let log = chaos.log.clone();
            async move {
                sleep(Duration::from_millis(rng.u64(0..20))).await;
                // Soon enough to race the retry, or long after the call has ended.
                let most = if rng.bool() { 50 } else { 90_000 };
                let delay = Duration::from_millis(rng.u64(0..most));
                let faults = [
                    Fault::LoseRequest,
                    Fault::LoseReply,
                    Fault::Twice,
                    Fault::Late(delay),
                    Fault::Echo(delay),
                    Fault::Throttle,
                    Fault::Conflict,
                ];
                let fault = rng.choice(faults).filter(|_| rng.f64() < rate);
                maybe_die(&mut rng, rate / 20.0).await;
                let reply = suffer(&engine, &request, fault);
                if let Some(kind) = transfer_in(&request) {
                    let mut log = log.lock().unwrap();
                    Escrow::read(&engine).check(&log.stated);
                    log.count_if(true, kind);
                    log.count_if(fault.is_some(), &format!("faults in {kind}"));
                }
                maybe_die(&mut rng, rate / 20.0).await;
                // Now and then a reply takes so long that the caller has given up on it.
                let most = if rng.f64() < rate / 10.0 { 6000 } else { 20 };
                sleep(Duration::from_millis(rng.u64(0..most))).await;
                reply
            }
            .boxed()
        })
    }
}

/// What kind of transaction between lanes and pools this is, if it is one.
fn transfer_in(request: &Request) -> Option<&'static str> {
    let body = String::from_utf8_lossy(&request.body);
    let kind = match () {
        () if body.contains("\"Delete\"") => "closings",
        () if body.contains("holds") => "refills",
        () => "reclaims",
    };
    (request.operation == "TransactWriteItems" && body.contains("#lanes#")).then_some(kind)
}

pub async fn maybe_die(rng: &mut Rng, rate: f64) {
    if rng.f64() < rate && CALLER.try_with(|(_, kill)| kill.notify_one()).is_ok() {
        pending().await
    }
}

#[derive(Clone, Copy, PartialEq)]
enum ToolFault {
    NotStarted,
    Hangs,
    NeedsMore,
    RunsTwice,
    /// Its answer arrives at the very end of the call's time.
    Slow,
    /// It reports more than was held.
    Overruns,
    ReplyLost,
    /// A stream runs into the deadline.
    Deadline,
    DiesMidway,
}

const TOOL_FAULTS: [ToolFault; 7] = [
    ToolFault::NotStarted,
    ToolFault::Hangs,
    ToolFault::NeedsMore,
    ToolFault::RunsTwice,
    ToolFault::Slow,
    ToolFault::Overruns,
    ToolFault::ReplyLost,
];

/// The real tools, behind an invocation that can go wrong.
pub struct Unreliable(pub Box<dyn Tools>, pub Chaos);

impl Tools for Unreliable {
    fn invoke<'a>(
        &'a self,
        name: &'a str,
        invocation: Invocation,
        notes: Arc<Notes>,
    ) -> BoxFuture<'a, Outcome> {
        let Self(tools, chaos) = self;
        let mut rng = chaos.fork();
        let fault = rng.choice(TOOL_FAULTS).filter(|_| rng.f64() < chaos.rate * 1.5);
        let midway = rng.choice([ToolFault::Deadline, ToolFault::DiesMidway]);
        let fault = if invocation.streamed && rng.f64() < 0.5 { midway } else { fault };
        async move {
            maybe_die(&mut rng, chaos.rate / 10.0).await;
            let Allowance { money, tokens } = invocation.allowance;
            let started = tokio::time::Instant::now();
            match fault {
                Some(ToolFault::NotStarted) => {
                    return Err(Refusal::new(Code::Unavailable, "throttled")).into();
                }
                Some(ToolFault::Hangs) => return pending().await,
                Some(ToolFault::NeedsMore) => {
                    let more = Allowance { money: money * 2, tokens: tokens * 2 };
                    return Outcome::NeedsMore(Need::between(more, more));
                }
                Some(ToolFault::RunsTwice) => {
                    drop(tools.invoke(name, invocation.clone(), Arc::default()).await)
                }
                _ => {}
            }
            let most = if fault == Some(ToolFault::Slow) { 22_000 } else { 900 };
            sleep(Duration::from_millis(rng.u64(0..most))).await;
            let mut run = Run::of(CALLER.with(|(request, _)| *request), &invocation);
            let (mut outcome, mut sent) = match invocation.streamed {
                true => trickle(&**tools, name, invocation, fault, &mut rng).await,
                false => (tools.invoke(name, invocation, Arc::default()).await, Vec::new()),
            };
            if fault == Some(ToolFault::DiesMidway) {
                sent.truncate(rng.usize(0..=sent.len()));
            }
            sent.iter().for_each(|note| run.note(note));
            let mut price = run.price;
            match (&mut outcome, fault) {
                (_, Some(ToolFault::DiesMidway | ToolFault::ReplyLost)) => outcome = Outcome::Lost,
                (Outcome::Finished(report), _) => {
                    for line in
                        report.lines.iter_mut().filter(|_| fault == Some(ToolFault::Overruns))
                    {
                        (line.charged_usd, line.tokens.output) = (money * 3, tokens * 3);
                    }
                    price = report.lines.iter().map(|line| line.charged_usd.nanos()).sum();
                    let cut =
                        report.result.as_ref().is_err_and(|error| error.code == Code::Timeout);
                    chaos
                        .log
                        .lock()
                        .unwrap()
                        .count_if(cut && run.delivered > 0, "cut at the deadline");
                }
                _ => {}
            }
            let broken = matches!(outcome, Outcome::Lost) && run.delivered > 0;
            chaos.log.lock().unwrap().count_if(broken, "broken streams");
            let place = chaos.log.lock().unwrap().add(run);
            let lingers = !sent.is_empty() && rng.f64() < 0.3;
            for note in sent {
                notes.send(note).await;
            }
            // Past the lease's first renewal, which notes the output so far.
            if lingers {
                tokio::time::sleep_until(started + Duration::from_secs(18)).await;
                maybe_die(&mut rng, 0.5).await;
            }
            maybe_die(&mut rng, chaos.rate / 10.0).await;
            // A router whose deadline came first never hears the report.
            chaos.log.lock().unwrap().runs[place].price = price;
            outcome
        }
        .boxed()
    }
}

/// Runs a streamed call whose pieces each take a moment, and returns them too.
async fn trickle(
    tools: &dyn Tools,
    name: &str,
    mut invocation: Invocation,
    fault: Option<ToolFault>,
    rng: &mut Rng,
) -> (Outcome, Vec<Note>) {
    if fault == Some(ToolFault::Deadline) {
        invocation.time_left = Duration::from_millis(rng.u64(10..70));
    }
    let (notes, mut listener) = Notes::with_room(1);
    // With the channel full, the tool waits for each piece to be taken.
    for _ in 0..listener.capacity() {
        notes.send(Note::Progress(String::new())).await;
    }
    let read = async {
        let mut sent = Vec::new();
        loop {
            // Before the first piece too, or the rest would come as one burst.
            if !listener.is_closed() {
                sleep(Duration::from_millis(20)).await;
            }
            let Some(note) = listener.recv().await else { break };
            sent.push(note);
        }
        sent.retain(|note| !matches!(note, Note::Progress(_)));
        sent
    };
    tokio::join!(tools.invoke(name, invocation, notes.into()), read)
}
