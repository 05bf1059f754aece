//! `/v1/account`: the caller's balance and limits.

use std::sync::Arc;

use axum::{extract::State, response::Response, routing::get};
use meterline_domain::{AccountId, MemberId, Role};
use meterline_meter::Summary;
use schemars::JsonSchema;
use serde::Serialize;

use super::handler::{Refused, SignedIn, ok};
use crate::{Gateway, routes::Routes};

#[derive(Serialize, JsonSchema)]
#[serde(rename_all = "camelCase")]
pub(super) struct AccountView<'a> {
    account: &'a AccountId,
    member: &'a MemberId,
    role: Role,
    #[serde(flatten)]
    limits: Summary,
    active_keys: usize,
    max_keys: usize,
    projects: Vec<&'a str>,
}

pub(super) fn routes() -> Routes {
    Routes::new().route("/v1/account", get(show))
}

async fn show(
    State(gateway): State<Arc<Gateway>>,
    SignedIn(session): SignedIn,
) -> Result<Response, Refused> {
    let (caller, snapshot, books) = (&session.caller, &session.snapshot, &gateway.books);
    books.meter.finish_dead_calls(&caller.account).await?;
    let summary = books.summary(&snapshot.id, &snapshot.account, Some(caller), books.clock.now());
    let (limits, active_keys) = futures::try_join!(summary, books.keys.count(&caller.account))?;
    Ok(ok(&AccountView {
        account: &caller.account,
        member: &caller.member,
        role: caller.role,
        limits,
        active_keys,
        max_keys: snapshot.account.max_keys,
        projects: snapshot.account.projects.iter().map(String::as_str).collect(),
    }))
}
