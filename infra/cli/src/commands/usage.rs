//! `meterline usage`. It reads the store, so it takes no quota.

use anyhow::{Result, anyhow, ensure};
use meterline_domain::{MemberId, Period, day_of};
use meterline_meter::Summary;
use meterline_reports::{Filter, NONE, Share, Sums, catch_up};
use meterline_usage_tools::{UsageReport, report};
use serde::Serialize;

use super::{export, keys::key_id};
use crate::{AccountChoice, Cli, Exit, Target, output::table};

/// Show what an account has used, and what it has left
#[derive(clap::Args)]
pub struct Args {
    #[command(subcommand)]
    export: Option<Export>,
    #[command(flatten)]
    account: AccountChoice,
    #[command(flatten)]
    calls: Calls,
}

/// Which calls count.
#[derive(clap::Args)]
pub struct Calls {
    /// today, week, month, quarter, or YYYY-MM-DD/YYYY-MM-DD, in UTC [default: month]
    #[arg(long)]
    period: Option<String>,
    /// Count only this project's calls
    #[arg(long)]
    project: Option<String>,
    /// Count only this member's calls
    #[arg(long)]
    member: Option<MemberId>,
    /// Count only the calls of the key with this id
    #[arg(long, value_name = "ID")]
    key: Option<String>,
    /// Count only this model: PROVIDER/MODEL, or MODEL at any provider
    #[arg(long)]
    model: Option<String>,
    /// Count only this tool's calls
    #[arg(long)]
    tool: Option<String>,
}

impl Calls {
    /// Flags count on either side of `export`.
    fn or(self, other: Self) -> Self {
        Self {
            period: self.period.or(other.period),
            project: self.project.or(other.project),
            member: self.member.or(other.member),
            key: self.key.or(other.key),
            model: self.model.or(other.model),
            tool: self.tool.or(other.tool),
        }
    }

    pub fn chosen(self, target: &Target) -> Result<(Option<Period>, Filter)> {
        let today = day_of(target.books().clock.now());
        let period = self.period.map(|period| Period::parse(&period, today));
        let filter = Filter {
            project_id: self.project,
            member: self.member,
            api_key_id: self.key.as_deref().map(key_id).transpose()?,
            model: self.model,
            tool_name: self.tool,
        };
        Ok((period.transpose().map_err(|e| anyhow!("--period: {e}"))?, filter))
    }
}

#[derive(clap::Subcommand)]
enum Export {
    Export(Box<export::Args>),
}

#[derive(Serialize)]
struct Shown {
    #[serde(flatten)]
    usage: UsageReport,
    /// A removed account has books, and no limits.
    #[serde(flatten)]
    limits: Option<Summary>,
}

pub async fn run(args: Args, cli: &Cli) -> Result<Exit> {
    if let Some(Export::Export(mut export)) = args.export {
        export.calls = export.calls.or(args.calls);
        export.books.account = export.books.account.or(args.account.account);
        return export::run(*export, cli).await;
    }
    let target = cli.target().await?;
    let (account, now) = (target.account(&args.account).await?, target.books().clock.now());
    let (period, filter) = args.calls.chosen(&target)?;
    let period = period.unwrap_or(Period { from: day_of(now).first_of_month(), to: day_of(now) });
    catch_up(target.books(), &account).await;
    let usage = report(target.books(), &account, period, filter, None).await?;
    let snapshot = target.books().snapshots.current(&account).await?;
    if let Some((project, snapshot)) = usage.filter.project_id.as_ref().zip(snapshot.as_ref()) {
        let known = snapshot.account.projects.contains(project)
            || project == NONE
            || !usage.spend.by_project.is_empty();
        ensure!(known, "`{account}` has no project `{project}`");
    }
    let mut shown = Shown { usage, limits: None };
    if let Some(snapshot) = snapshot {
        target.books().meter.finish_dead_calls(&account).await?;
        shown.limits = Some(target.books().summary(&account, &snapshot.account, None, now).await?);
    }
    cli.out.show(&shown, text(&shown))?;
    Ok(Exit::SUCCESS)
}

/// A table of shares, each under the word for its breakdown.
pub fn shares(breakdowns: &[(&str, &[Share])], total: Option<&Sums>) -> String {
    let row = |by: &str, name: String, sums: &Sums| {
        let [requests, errors, prompt, completion] =
            [sums.requests, sums.errors, sums.prompt_tokens, sums.completion_tokens]
                .map(|n| n.to_string());
        [by.into(), name, requests, errors, prompt, completion, sums.cost_usd.to_string()]
    };
    let name = |share: &Share| match &share.key_name {
        Some(key_name) => format!("{} {key_name}", share.name),
        None => share.name.clone(),
    };
    let rows = breakdowns
        .iter()
        .flat_map(|(by, shares)| shares.iter().map(move |share| row(by, name(share), &share.sums)))
        .chain(total.map(|total| row("total", String::new(), total)));
    table(["BY", "NAME", "REQUESTS", "ERRORS", "TOKENS IN", "TOKENS OUT", "USD"], rows)
}

fn text(Shown { usage, limits }: &Shown) -> String {
    let UsageReport { account, from, to, spend, .. } = usage;
    let breakdowns = [
        ("day", &spend.by_day[..]),
        ("tool", &spend.by_tool),
        ("model", &spend.by_model),
        ("project", &spend.by_project),
        ("member", &spend.by_member),
        ("key", &spend.by_key),
    ];
    let mut text =
        format!("{account}, {from} to {to}\n\n{}", shares(&breakdowns, Some(&spend.total)));
    if !spend.total.corrections_usd.is_zero() {
        text += &format!("\n\nThis is after ${} was given back.", spend.total.corrections_usd);
    }
    if let Some(Summary { balance, budget, .. }) = limits {
        text.extend(balance.map(|balance| format!("\n\nThe balance is {balance} credits.")));
        let budget = budget.remaining_usd.zip(budget.monthly_usd);
        text.extend(
            budget.map(|(left, all)| format!("\n\n${left} is left of this month's ${all}.")),
        );
    }
    text
}
