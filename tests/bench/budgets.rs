//! The budgets for a cold start, memory and the libraries. Each round runs us and then the peer.

use std::{hint::black_box, sync::Arc, time::Duration};

use meterline_domain::HoldId;
use meterline_screen::Check;
use meterline_tests::{App, Cloud, id};
use meterline_tool::{Invocation, Outcome, RequestContext};
use serde_json::{Value, json};

use crate::{
    measure::{ROUNDS, Runs, data, memory_mb, opinions, row, thread_cpu_ms, wall_ms},
    peers,
};

const COLD_STARTS: usize = 9;

pub async fn run() {
    let app = App::now("").await;
    app.provider.forget();
    // First, so that the connection to the provider belongs to the measured thread.
    library(&app).await;
    cold_start(&app).await;
    text_work().await;
}

/// Planning, the screen, the adapter and its HTTP client, on a thread of their own.
async fn library(app: &App) {
    let snapshot = app.books.snapshots.existing(&id("acme")).await.unwrap();
    let (deployment, caller) = (
        app.books.store.deployment().await.unwrap().value,
        meterline_domain::Caller {
            account: id("acme"),
            member: id("author"),
            role: meterline_domain::Role::Admin,
            key: None,
        },
    );
    let (store, now) = (&app.books.store, app.clock.now());
    let (context, tools) = (
        RequestContext {
            tight: false,
            original: None,
            caller: &caller,
            account: &snapshot.account,
            deployment: &deployment,
            store,
            now,
            access: &meterline_domain::Access::of(&snapshot.account, &caller, None, None),
        },
        app.tools(store.clone()),
    );
    let entry =
        meterline_router::entries().find(|entry| entry.spec.name == "execute_prompt").unwrap();
    let call = async || {
        let prepared = (entry.prepare)(&json!({ "prompt": "ping" }), &context).await.unwrap();
        let invocation = Invocation {
            resume: None,
            id: HoldId::new(now),
            caller: caller.clone(),
            at: now,
            allowance: prepared.need.full,
            time_left: Duration::from_secs(10),
            traceparent: None,
            streamed: false,
            job: prepared.job,
        };
        let outcome = tools.invoke(entry.spec.name, invocation, Arc::default()).await;
        assert!(matches!(outcome, Outcome::Finished(report) if report.result.is_ok()));
    };
    let alone = || {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let before = thread_cpu_ms();
        (0..5000).for_each(|_| runtime.block_on(call()));
        (thread_cpu_ms() - before) / 5000.0
    };
    let [mut ours, mut theirs]: [Runs; 2] = Default::default();
    for _ in 0..ROUNDS {
        ours.0.push(std::thread::scope(|scope| scope.spawn(alone).join().unwrap()));
        theirs.0.push(peers::tensorzero(&app.provider.url).await);
    }
    row("CPU of routing and provider alone, ms", &ours, "TensorZero", &theirs, None);
}

pub async fn cold_start(app: &App) {
    let text = "word ".repeat(205);
    let [mut ours, mut theirs, mut our_peak, mut their_peak]: [Runs; 4] = Default::default();
    for _ in 0..COLD_STARTS {
        let cloud = Cloud::start(app, true, 1).await;
        ours.0
            .push(wall_ms(async { app.client.at(&cloud.url).prompt(&text).await.answer() }).await);
        let functions =
            [cloud.router.process_ids(), cloud.tool("execute_prompt").process_ids()].concat();
        our_peak.0.push(functions.into_iter().map(|id| memory_mb(id, "VmHWM")).fold(0.0, f64::max));

        let mut handler = None;
        theirs.0.push(
            wall_ms(async { handler = Some(peers::embedded("awslabs", &text).await.1) }).await,
        );
        their_peak.0.push(memory_mb(handler.as_ref().unwrap().id().unwrap(), "VmHWM"));
    }
    row(
        "Start to first answer, router and tool both cold, ms",
        &ours,
        "awslabs handler",
        &theirs,
        Some(12.0),
    );
    row("Peak memory of the larger function, MB", &our_peak, "awslabs handler", &their_peak, None);
}

async fn text_work() {
    let cpu = |texts: &[String], work: fn(&str)| {
        let before = thread_cpu_ms();
        (0..5).for_each(|_| texts.iter().for_each(|text| work(text)));
        (thread_cpu_ms() - before) / 5.0
    };
    let lines = std::fs::read_to_string(data("screen/dev.jsonl")).unwrap();
    let text_of =
        |line| serde_json::from_str::<Value>(line).unwrap()["text"].as_str().unwrap().to_owned();
    let (opinions, prompts) = (opinions(), lines.lines().map(text_of).collect::<Vec<_>>());
    let kb = prompts.iter().map(String::len).sum::<usize>() as f64 / 1024.0;

    let [mut extract, mut eyecite, mut screen, mut guard]: [Runs; 4] = Default::default();
    for _ in 0..ROUNDS {
        extract.0.push(cpu(&opinions, |text| drop(black_box(meterline_citations::extract(text)))));
        eyecite.0.push(peers::embedded("eyecite", data("citations/opinions")).await.0);
        screen.0.push(
            cpu(&prompts, |text| drop(black_box(meterline_screen::screen(text, &Check::ALL)))) / kb,
        );
        guard.0.push(peers::embedded("injection_guard", data("screen/dev.jsonl")).await.0 / kb);
    }
    row("Citation extraction from 60 opinions, ms", &extract, "eyecite", &eyecite, Some(200.0));
    let verdict = if screen.median() <= 0.05 { "met" } else { "**missed**" };
    let measure = format!("Prompt screen, ms per KB (at most 0.05, {verdict})");
    row(&measure, &screen, "ai-injection-guard", &guard, None);
}
