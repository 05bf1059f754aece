//! What the local host makes for itself, so that it works with no configuration.

use anyhow::{Context, Result, ensure};
use meterline_config::{File, Options, Plan, follow_environment};
use meterline_domain::{Account, AccountId, ApiKey, MemberId, Money};
use meterline_meter::{KeySettings, NewKey};
use meterline_store::EntryKind;
use serde_json::json;

use super::Local;
use crate::Target;

const KEY_FILE: &str = "key";
const FIRST_CREDITS: Money = Money::from_credits(5000);

pub fn account() -> AccountId {
    "dev".parse().expect("it is a plain word")
}

/// Only in a new store, so that a file which turns sign-up off has the last word.
pub(crate) async fn open_sign_up(target: &Target) -> Result<()> {
    let Some(local) = target.local() else { return Ok(()) };
    let _turn = local.folder.lock("settings")?;
    let mut settings = target.store().deployment().await?;
    if settings.revision == 0 {
        settings.value.sign_up.enabled = true;
        let detail = json!({ "change": "create" });
        target.books().accounts.save_deployment(0, &settings.value, target.actor(), detail).await?;
    }
    Ok(())
}

/// What each start does. Returns the key of the account `dev`.
pub async fn start(target: &Target, local: &Local, file: Option<&File>) -> Result<ApiKey> {
    let _turn = local.folder.lock(KEY_FILE)?;
    follow_environment(&target.host, file.is_some_and(File::has_providers)).await?;
    open_account(target, local).await?;
    allow_all_tools(target).await?;
    let plan = match file {
        Some(file) => Plan::of(&target.host, file, Options::default()).await?,
        None => Plan::following_prices(&target.host).await?,
    };
    carry_out(plan).await?;
    match kept_key(local)? {
        Some(key) if stands(target, &key).await? => Ok(key),
        _ => new_key(target, local).await,
    }
}

/// The key of the last start, revoked or not. Where there was none, this is the first start.
pub async fn key(target: &Target, local: &Local) -> Result<ApiKey> {
    if let Some(key) = kept_key(local)? {
        return Ok(key);
    }
    // The folder may be served, where a funded account that nobody asked for would be a leak.
    let accounts = target.store().account_ids().await?;
    ensure!(
        accounts.is_empty() || accounts.contains(&account()),
        "this folder has no account `dev` to call as; give --key, or set METERLINE_KEY"
    );
    start(target, local, None).await
}

async fn open_account(target: &Target, local: &Local) -> Result<()> {
    let rate = match target.store().account(&account()).await? {
        None => "requests_per_minute = 600",
        // A file that was applied before the first start has only added to the account.
        Some(stated) if !has_key(local) && first_owner(&stated.value).is_none() => "",
        Some(_) => return Ok(()),
    };
    // A file that was applied before the first start may have given `dev` another home.
    let taken = target.books().accounts.home(&"dev".parse()?).await?.is_some();
    let admin = if taken { "dev-admin" } else { "dev" };
    let settings = include_str!("first-start.toml").replace("ADMIN", admin).replace("RATE", rate);
    let file = File::parse("the local host's first settings", settings)?;
    carry_out(Plan::of(&target.host, &file, Options::default()).await?).await?;
    let (books, kind) = (target.books(), EntryKind::Promotional);
    books.ledger.grant(&account(), kind, FIRST_CREDITS, "first start", target.actor()).await?;
    Ok(())
}

/// Unless a file has stated `allow_tools`.
async fn allow_all_tools(target: &Target) -> Result<()> {
    if target.store().account(&account()).await?.is_some_and(|it| it.value.allow_tools.is_none()) {
        let file = File::parse("the local host's settings", "accounts.dev.allow_tools = ['*']")?;
        Plan::of(&target.host, &file, Options::default()).await?.commit().await?;
    }
    Ok(())
}

async fn carry_out(plan: Plan<'_>) -> Result<()> {
    plan.notes.iter().for_each(crate::output::note);
    Ok(plan.commit().await?)
}

pub fn has_key(local: &Local) -> bool {
    local.folder.path(KEY_FILE).exists()
}

fn kept_key(local: &Local) -> Result<Option<ApiKey>> {
    let bytes = local.folder.read(KEY_FILE)?.unwrap_or_default();
    Ok(ApiKey::parse(String::from_utf8_lossy(&bytes).trim()))
}

async fn stands(target: &Target, key: &ApiKey) -> Result<bool> {
    let keys = target.books().keys.records(&account(), None).await?;
    Ok(keys.iter().any(|record| record.active && record.id == key.hash().id()))
}

fn first_owner(account: &Account) -> Option<&MemberId> {
    account.admins.first().or(account.members.first())
}

async fn new_key(target: &Target, local: &Local) -> Result<ApiKey> {
    let settings = target.books().snapshots.existing(&account()).await?.account;
    let owner = first_owner(&settings)
        .context("the account `dev` has no member to own the local key; apply one")?;
    let name = Some("meterline dev".into());
    let new = NewKey::granted(owner.clone(), KeySettings { name, ..KeySettings::default() });
    let (_, key) = target.books().keys.create(&account(), new, target.actor()).await?;
    local.folder.write(KEY_FILE, key.reveal().as_bytes())?;
    Ok(key)
}
