//! Admit: one conditional write opens a hold in a lane, while another passes the account's gate.

mod rates;
mod refill;
mod refusal;
mod rule;
mod waste;

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use meterline_domain::{
    Access, Allowance, Caller, Code, HoldId, Line, Need, Refusal, ToolKind, day_of, start_of,
};
use meterline_store::Write;
use tokio::time::Instant;

pub use self::rule::Terms;
use self::rule::{Grant, Room, Verdict, decide};
pub(crate) use self::{rates::SeenBucket, rule::Bound};
use crate::{
    AccountSnapshot, Meter, Renewals,
    books::contended,
    escrow::{Amounts, Fleet, Lane, OpenHold, Payer, Seat},
};

/// How long a call waits for its turn at the pools. It is within its claim's first lease.
const PATIENCE: Duration = Duration::from_secs(40);

/// A call that asks to be admitted.
pub struct Ticket<'a> {
    pub id: &'a HoldId,
    pub caller: &'a Caller,
    pub access: &'a Access,
    pub tool: &'a str,
    pub kind: ToolKind,
    pub terms: Terms,
    pub expected: Option<&'a Line>,
    /// Whether this request has just read the account, so that a later change need not stop it.
    pub vouched: bool,
}

pub enum Admission {
    Held(Box<Hold>),
    /// A setting or a key has changed since the `AccountSnapshot` was read. Nothing was taken.
    Outdated,
    /// The call's need is loose, and a closer bound would matter. Nothing was taken.
    Tight,
}

/// An admitted call's reservation.
pub struct Hold {
    pub id: HoldId,
    pub(crate) serial: u64,
    pub(crate) open: OpenHold,
    /// As the hold's last write left it.
    pub(crate) lane: Arc<Lane>,
    pub(crate) fleet: Arc<Fleet>,
    pub(crate) snapshot: AccountSnapshot,
    pub(crate) was_renewed: bool,
    /// What its lease last said that it had delivered.
    pub(crate) noted: Vec<Line>,
    bounds: Arc<[Bound]>,
}

/// What one admission's earlier rounds have done.
struct Progress {
    arrived: Instant,
    /// A slot that a refill may have reached.
    tried: Option<u32>,
    /// What it has taken at the gate, once it has passed.
    pass: Option<rates::Pass>,
    /// Whether it has written to a lane that had room. Only the first such write goes beside the gate's.
    has_sat: bool,
}

/// A hold to be opened, or raised.
struct Ask<'a> {
    id: &'a HoldId,
    snapshot: &'a AccountSnapshot,
    fleet: Arc<Fleet>,
    bounds: Arc<[Bound]>,
    terms: Terms,
    /// It holds nothing yet, unless it is to be raised.
    open: OpenHold,
    /// The hold that is to be raised.
    raising: Option<&'a Hold>,
    vouched: bool,
}

impl Hold {
    pub fn allowance(&self) -> Allowance {
        self.open.allowance()
    }

    pub fn renewed(&mut self, renewals: Renewals) {
        (self.was_renewed, self.noted) = (renewals.count > 0, renewals.noted);
    }

    pub fn admitted_at(&self) -> Timestamp {
        self.open.at
    }
}

impl Meter {
    pub async fn admit(
        &self,
        snapshot: &AccountSnapshot,
        ticket: &Ticket<'_>,
    ) -> Result<Admission, Refusal> {
        let mut progress =
            Progress { arrived: Instant::now(), tried: None, pass: None, has_sat: false };
        let admission = loop {
            if let Some(admission) = self.round(snapshot, ticket, &mut progress).await.transpose() {
                break admission;
            }
        };
        match (admission, progress.pass) {
            (Ok(Admission::Held(hold)), None) => {
                // The rate comes last, so that nobody waits it out only to be refused for good.
                let passed = async {
                    let toll = self.toll(snapshot, ticket, hold.open.held).await?;
                    if self.seems_open(&toll).await? { self.pass(&toll).await } else { Ok(None) }
                };
                let passed = passed.await;
                self.unless_stopped(*hold, passed).await
            }
            (Ok(Admission::Held(hold)), Some(_)) => Ok(Admission::Held(hold)),
            (refused, pass) => {
                self.give_back(pass.unwrap_or_default()).await;
                refused
            }
        }
    }

    /// Tries a lane that has room, or else refills one or adds one. `None` asks for another round.
    async fn round(
        &self,
        snapshot: &AccountSnapshot,
        ticket: &Ticket<'_>,
        progress: &mut Progress,
    ) -> Result<Option<Admission>, Refusal> {
        if progress.arrived.elapsed() >= PATIENCE {
            return Err(contended());
        }
        let ask = self.ask(snapshot, ticket);
        let Some((seat, grant)) = progress.tried.is_none().then(|| ask.seat()).flatten() else {
            return self.refill(&ask, progress.arrived, &mut progress.tried).await;
        };
        let held = |hold: Option<Hold>| hold.map(|hold| Admission::Held(hold.into()));
        if std::mem::replace(&mut progress.has_sat, true) {
            return self.sit(&ask, seat, grant).await.map(held);
        }
        let toll = self.toll(snapshot, ticket, grant.hold).await?;
        if !self.seems_open(&toll).await? {
            return Ok(Some(Admission::Outdated));
        }
        match tokio::join!(self.sit(&ask, seat, grant), self.pass(&toll)) {
            (lane, Ok(Some(pass))) => {
                progress.pass = Some(pass);
                lane.map(held)
            }
            (Ok(Some(hold)), stopped) => self.unless_stopped(hold, stopped).await.map(Some),
            (Ok(None), Ok(None)) => Ok(Some(Admission::Outdated)),
            (lane, _) => lane.map(|_| None),
        }
    }

    /// Raises a hold to cover `need`, by the rule and under the limits that admitted it.
    pub async fn raise(&self, hold: &mut Hold, need: &Need) -> Result<(), Refusal> {
        let need = Need { is_loose: false, ..*need };
        let ask = Ask {
            id: &hold.id,
            snapshot: &hold.snapshot,
            fleet: hold.fleet.clone(),
            bounds: hold.bounds.clone(),
            terms: Terms { weight: 0, need, over_quota: true },
            open: hold.open.clone(),
            raising: Some(hold),
            vouched: true,
        };
        let (give_up, mut tried) = (Instant::now() + PATIENCE, Some(hold.lane.slot));
        let mut raised = match ask.grant_from(&hold.lane) {
            Some(grant) if grant.hold == hold.open.held => return Ok(()),
            Some(grant) => self.write(&ask, &hold.lane, ask.holding(&hold.lane, grant)).await?,
            None => None,
        };
        while raised.is_none() && Instant::now() < give_up {
            if let Some(Admission::Held(hold)) =
                self.refill(&ask, Instant::now(), &mut tried).await?
            {
                raised = Some(*hold);
            }
        }
        *hold = raised.ok_or_else(contended)?;
        Ok(())
    }

    fn ask<'a>(&self, snapshot: &'a AccountSnapshot, ticket: &Ticket<'a>) -> Ask<'a> {
        // A slow clock must not reopen a month that another instance has closed.
        let at = self.clock.now().max(self.sights.of(&snapshot.id).latest_month());
        let at = Timestamp::from_millisecond(at.as_millisecond()).unwrap_or(at);
        let payer = Payer::new(ticket.caller, ticket.access, day_of(at));
        let Ticket { id, tool, kind, terms, expected, vouched, .. } = *ticket;
        Ask {
            id,
            snapshot,
            bounds: Bound::all(&snapshot.account, ticket.access, payer.day).into(),
            fleet: self.sights.fleet(&snapshot.id, payer),
            terms,
            open: OpenHold {
                at,
                held: Amounts::default(),
                tool: tool.into(),
                kind,
                expected: expected.cloned(),
            },
            raising: None,
            vouched,
        }
    }

    async fn sit(&self, ask: &Ask<'_>, seat: Seat, grant: Grant) -> Result<Option<Hold>, Refusal> {
        self.write(ask, &seat.lane, ask.holding(&seat.lane, grant)).await
    }

    /// Sends a write to a lane. `None` if the lane then lacks the hold.
    async fn write(
        &self,
        ask: &Ask<'_>,
        lane: &Lane,
        write: Write,
    ) -> Result<Option<Hold>, Refusal> {
        let found = self.write_lane(&ask.snapshot.id, &ask.fleet, lane.slot, write).await?;
        ask.held_in(found.as_ref())
    }

    /// A hold stands only if the call has also passed the gate.
    async fn unless_stopped(
        &self,
        hold: Hold,
        passed: Result<Option<rates::Pass>, Refusal>,
    ) -> Result<Admission, Refusal> {
        if let Ok(Some(_)) = passed {
            return Ok(Admission::Held(hold.into()));
        }
        // A release that is in doubt must end the call, or it could land on the call's next hold.
        self.end_hold(&hold.snapshot.id, &hold.fleet, hold.lane, &hold.id, hold.serial, None)
            .await?;
        passed.map(|_| Admission::Outdated)
    }
}

impl Ask<'_> {
    fn seat(&self) -> Option<(Seat, Grant)> {
        let seat = self.fleet.seat(|lane| self.grant_from(lane).is_some())?;
        let grant = self.grant_from(&seat.lane)?;
        Some((seat, grant))
    }

    /// What a lane has free is part of what every limit has left. So where the rule gives all that
    /// is asked on that alone, no pool need be read.
    fn grant_from(&self, lane: &Lane) -> Option<Grant> {
        let has = lane.free + self.open.held;
        let is_ample = |bound: &Bound| self.terms.is_ample(bound.unit(), has[bound.unit()]);
        if lane.checked < self.snapshot.generation || !self.bounds.iter().all(is_ample) {
            return None;
        }
        match decide(&self.terms, &self.bounds, |bound| Room { left: has[bound.unit()], held: 0 }) {
            Verdict::Grant(grant) => Some(self.at_least_its_own(grant)),
            _ => None,
        }
        .filter(|grant| has.covers(&grant.room))
    }

    /// A raise lowers nothing, and counts no second request.
    fn at_least_its_own(&self, grant: Grant) -> Grant {
        let Some(Hold { open, .. }) = self.raising else { return grant };
        let own = |asked: Amounts| Amounts {
            requests: open.held.requests,
            ..Amounts::from_fn(|unit| asked[unit].max(open.held[unit]))
        };
        Grant { hold: own(grant.hold), room: own(grant.room) }
    }

    /// The write that takes the hold from what the lane has free, on the limits that it was checked for.
    fn holding(&self, lane: &Lane, grant: Grant) -> Write {
        self.changing(lane, grant.hold, Amounts::default(), grant.room)
            .only_if("#checked >= :generation")
            .value(":generation", self.snapshot.generation)
    }

    /// The write that gives a lane `given` and has it hold `held`, if it has `least` with the
    /// call's own hold.
    fn changing(&self, lane: &Lane, held: Amounts, given: Amounts, least: Amounts) -> Write {
        let own = self.open.held;
        let write = lane.update(&self.snapshot.id, given + own - held, least - own);
        lane.holding(write, self.id, &self.opened(held))
    }

    fn opened(&self, held: Amounts) -> OpenHold {
        let at = self.open.at.max(start_of(self.fleet.payer.day));
        OpenHold { at, held, ..self.open.clone() }
    }

    /// Also how a write whose reply was lost is recognised.
    fn held_in(&self, lane: Option<&Arc<Lane>>) -> Result<Option<Hold>, Refusal> {
        let hold = lane.and_then(|lane| self.hold_in(lane));
        let Some(before) = self.raising else { return Ok(hold) };
        match hold.filter(|it| (it.lane.lane, it.serial) == (before.lane.lane, before.serial)) {
            Some(hold) => Ok((hold.open.held != before.open.held).then_some(hold)),
            None => {
                Err(Refusal::new(Code::Timeout, "The call outlived its hold. Nothing was charged."))
            }
        }
    }

    fn hold_in(&self, lane: &Arc<Lane>) -> Option<Hold> {
        let (open, serial) = lane.hold(self.id)?;
        Some(Hold {
            id: self.id.clone(),
            serial,
            open: open.clone(),
            lane: lane.clone(),
            fleet: self.fleet.clone(),
            snapshot: self.snapshot.clone(),
            was_renewed: false,
            noted: Vec::new(),
            bounds: self.bounds.clone(),
        })
    }
}
