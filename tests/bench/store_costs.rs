//! The budgets that are counts at the store.

use std::time::Duration;

use futures::future::join_all;
use meterline_tests::{App, Cloud, Trip, completion};
use serde_json::json;

use crate::measure::{Runs, figure, heading, wall_ms};

const STORED_PROMPT: &str = r#"
[accounts.acme.prompts.greet]
owner = "author"
production = "v1"
versions.v1.user = "Greet {{name}}."
"#;

pub async fn run() {
    heading(&["Measure", "Meterline", "Budget"]);
    round_trips().await;
    write_units().await;
    report_rows().await;
}

async fn round_trips() {
    let app = App::now(STORED_PROMPT).await;
    let cloud = Cloud::start(&app, true, 4).await;
    let client = app.client.at(&cloud.url);
    for (tool, arguments, budget) in [
        ("execute_prompt", json!({ "prompt": "ping" }), "4, and 5 at p99"),
        (
            "execute_stored_prompt",
            json!({ "promptId": "greet", "variables": { "name": "all" } }),
            "5, and 6 at p99",
        ),
    ] {
        app.tap.delay(Duration::from_millis(5));
        let [mut trips, mut times]: [Runs; 2] = Default::default();
        for call in 0..520 {
            app.tap.trips();
            let took = wall_ms(async { client.call(tool, arguments.clone()).await.answer() }).await;
            if call >= 20 {
                trips.0.push(Trip::in_sequence(&app.tap.trips()) as f64);
                times.0.push(took);
            }
        }
        let (median, p99, took) = (trips.median(), trips.quantile(0.99), figure(times.median()));
        println!(
            "| Store round trips in sequence, `{tool}`, four routers | {median}, and {p99} at p99; {took} ms with 5 ms added to each | {budget} |"
        );
    }
}

async fn write_units() {
    let app = App::start().await;
    let prose = crate::measure::opinions().concat();
    let answer =
        prose[prose.ceil_char_boundary(20_000)..prose.ceil_char_boundary(21_024)].to_owned();
    app.provider.script(move |_| completion(&answer, 12, 256));
    let one_call = async || {
        app.tap.trips();
        app.client.prompt("ping").await.answer();
        app.tap.trips()
    };
    one_call().await;
    let trips = one_call().await;
    println!(
        "| Write units for a 1 KB answer, one key and one hold | {} | 20 |",
        Trip::write_units(&trips)
    );
    let in_store: Duration = trips.iter().map(|trip| trip.answered - trip.sent).sum();
    println!(
        "| The embedded store's own time for that call, ms | {} | |",
        figure(in_store.as_secs_f64() * 1000.0)
    );

    for _ in 1..20 {
        app.key("acme", "colleague").await.prompt("ping").await.answer();
    }
    app.provider.delay(Duration::from_secs(3));
    let before = app.provider.calls();
    let measured = async {
        app.provider.reached(before + 63).await;
        app.provider.delay(Duration::ZERO);
        Trip::write_units(&one_call().await)
    };
    let (_, units) = tokio::join!(join_all((0..63).map(|_| app.client.prompt("ping"))), measured);
    println!("| The same with 20 keys and 64 holds | {units} | 20 |");
}

async fn report_rows() {
    let app = App::start().await;
    for calls in [300, 2700] {
        for _ in 0..calls {
            app.client.prompt("ping").await.answer();
        }
        app.tap.trips();
        let usage = app.client.get("/v1/usage?period=today").await.answer();
        let rows: u64 =
            app.tap.trips().iter().filter_map(|trip| trip.reply["Count"].as_u64()).sum();
        println!(
            "| Rows that a usage report reads for {} calls in a day | {rows} | groups × shards |",
            usage["byModel"][0]["requests"]
        );
    }
}
