//! Housekeeping, done by calls on their way, so that nothing needs to keep running.

use std::{collections::HashMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use meterline_domain::{AccountId, Month, Refusal, Scope, day_of, limits};
use tokio::time::Instant;

use crate::{
    Meter,
    escrow::{self, Lane, PARTITIONS, PoolId, Survey},
    migration,
};

/// A process looks into an account's old holds at most this often.
const QUIET: Duration = Duration::from_secs(2);
/// Each lane that opens looks at this many others, so old lanes go faster than new ones come.
const SAMPLE: i32 = 16;

impl Meter {
    /// It takes one round trip if there is none. The account's gate must have been read.
    pub async fn finish_dead_calls(&self, account: &AccountId) -> Result<(), Refusal> {
        let lanes = || async {
            Ok(Survey::new(HashMap::new(), escrow::lanes(&self.store, account, None).await?))
        };
        self.without_dead(account, lanes).await.map(drop)
    }

    /// Finishes the account's dead calls, and returns all of its lanes with every pool of a month.
    pub async fn settled_month(
        &self,
        account: &AccountId,
        month: Month,
    ) -> Result<Survey, Refusal> {
        self.without_dead(account, || self.survey_month(account, month)).await
    }

    async fn without_dead<F: Future<Output = Result<Survey, Refusal>>>(
        &self,
        account: &AccountId,
        read: impl Fn() -> F,
    ) -> Result<Survey, Refusal> {
        let mut survey = read().await?;
        // A second round, in case the first only waited for another task.
        for _ in 0..2 {
            if self.finish_dead(account, &survey.lanes).await? == 0 {
                break;
            }
            survey = read().await?;
        }
        Ok(survey)
    }

    /// When the oldest running call was admitted. Dead calls are finished first, and the lanes of
    /// past months closed, so that a slow clock finds none of them to use.
    pub async fn oldest_hold(&self, account: &AccountId) -> Result<Option<Timestamp>, Refusal> {
        let survey = self.without_dead(account, || self.survey(account, &[])).await?;
        let month = day_of(survey.pool(&PoolId::Credits).month());
        let past: Vec<_> =
            survey.lanes.iter().filter(|lane| lane.payer.day < month).cloned().collect();
        self.close(account, &past).await?;
        Ok(survey.holds().map(|hold| hold.at).min())
    }

    /// How many holds' leases are over. It writes nothing.
    pub async fn dead_holds(&self, survey: &Survey) -> Result<usize, Refusal> {
        Ok(self.dead(&survey.lanes).await?.len())
    }

    /// Finishes any dead call in these lanes, later.
    pub(crate) fn tidy(&self, account: &AccountId, lanes: Vec<Arc<Lane>>) {
        let now = self.clock.now();
        if lanes.iter().flat_map(|lane| lane.holds.values()).any(|hold| hold.is_old(now)) {
            self.now_and_then(account, |meter, account| async move {
                meter.finish_dead(&account, &lanes).await.map(drop)
            });
        }
    }

    /// Closes the idle lanes of a pool that has run out, so that later refusals need not read them.
    pub(crate) fn close_under(&self, account: &AccountId, survey: &Survey, pool: &PoolId) {
        let lanes = survey.lanes.iter().filter(|lane| lane.payer.pools().contains(pool));
        let lanes: Vec<_> = lanes.cloned().collect();
        self.now_and_then(account, |meter, account| async move {
            Ok(meter.close(&account, &lanes).await?)
        });
    }

    /// After a lane has opened, closes a few whose day is over.
    pub(crate) fn keep_house(&self, account: &AccountId, opened: &Lane, survey: &Survey) {
        let (meter, account, now) = (self.clone(), account.clone(), self.clock.now());
        let credits = survey.pool(&PoolId::Credits);
        let (lanes, is_fenced) = (credits.lanes(), migration::fence_is_due(credits, now));
        let today = day_of(now - limits::LEASE).min(opened.payer.day);
        let day = opened.payer.day;
        let account_pool = PoolId::Month(Month::containing(day), Scope::Account);
        let has_old = lanes > survey.pool(&account_pool).lanes_on(day);
        if !has_old && !is_fenced {
            return;
        }
        self.chore(async move {
            if is_fenced {
                migration::close_fence(&meter.store, &account).await?;
            }
            let mut old = match lanes <= i64::from(SAMPLE) {
                true => escrow::lanes(&meter.store, &account, None).await?,
                false => {
                    meter.some_lanes(&account, rand::random_range(0..PARTITIONS), SAMPLE).await?
                }
            };
            old.retain(|lane| lane.payer.day < today);
            meter.finish_dead(&account, &old).await?;
            Ok(meter.close(&account, &old).await?)
        });
    }

    fn now_and_then<F: Future<Output = Result<(), Refusal>> + Send + 'static>(
        &self,
        account: &AccountId,
        work: impl FnOnce(Self, AccountId) -> F,
    ) {
        let Ok(mut last) = self.sights.of(account).tidying.clone().try_lock_owned() else { return };
        if last.is_none_or(|last| last.elapsed() >= QUIET) {
            let work = work(self.clone(), account.clone());
            self.chore(async move {
                *last = Some(Instant::now());
                work.await
            });
        }
    }

    /// What fails here is done by someone else later. The store's own error is logged.
    pub(crate) fn chore(&self, work: impl Future<Output = Result<(), Refusal>> + Send + 'static) {
        self.chores.spawn(async { drop(work.await) });
    }
}
