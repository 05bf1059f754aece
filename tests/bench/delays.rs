//! How long a stream's pieces take to pass through `meterline dev`.

use std::{
    convert::Infallible,
    time::{Duration, Instant},
};

use axum::{body::Body, response::IntoResponse};
use futures::{StreamExt, stream};
use meterline_tests::{BASE_CONFIG, Client, Dev, Provider};
use reqwest::{Method, Response};
use serde_json::json;

use crate::measure::{Runs, figure, heading, ms_since};

const PIECES: u32 = 200;

pub async fn run() {
    let (provider, data) = (Provider::start().await, tempfile::tempdir().unwrap());
    let dev = Dev::start(data.path(), Some(&BASE_CONFIG.replace("MOCK_URL", &provider.url))).await;
    let (direct, epoch) = (Client::new(&provider.url), Instant::now());
    heading(&["Milliseconds that are added", "Median", "p99"]);
    let row = |name: &str, runs: Runs| {
        println!("| {name} | {} | {} |", figure(runs.median()), figure(runs.quantile(0.99)));
    };

    script(&provider, epoch, 1, Duration::ZERO);
    let mut added = Runs::default();
    for _ in 0..100 {
        added.0.push(until_token(&dev.client).await - until_token(&direct).await);
    }
    row("Before a stream's first token", added);
    for gap in [20, 2] {
        script(&provider, epoch, PIECES, Duration::from_millis(gap));
        row(
            &format!("To each later piece, when they are {gap} ms apart"),
            ages(&dev.client, epoch).await,
        );
    }
}

/// Each piece says when it was sent, as `<milliseconds>`.
fn script(provider: &Provider, epoch: Instant, pieces: u32, gap: Duration) {
    provider.script(move |_| {
        let pieces = stream::iter(0..pieces).then(move |n| async move {
            if n > 0 {
                tokio::time::sleep(gap).await;
            }
            json!({ "choices": [{ "index": 0, "delta": { "content": format!("<{}>", ms_since(epoch)) } }] })
        });
        let usage = json!({ "prompt_tokens": 12, "completion_tokens": 3 });
        let last = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }], "usage": usage });
        let events = pieces.chain(stream::iter([last])).map(|json| json.to_string());
        let events = events.chain(stream::iter(["[DONE]".into()]));
        let body = Body::from_stream(events.map(|data| Ok::<_, Infallible>(format!("data: {data}\n\n"))));
        ([("content-type", "text/event-stream")], body).into_response()
    });
}

async fn open(client: &Client) -> Response {
    let chat = json!({ "model": "small", "stream": true, "messages": [{ "role": "user", "content": "ping" }] });
    client.request(Method::POST, "/v1/chat/completions").json(&chat).send().await.unwrap()
}

async fn until_token(client: &Client) -> f64 {
    let start = Instant::now();
    let mut response = open(client).await;
    while !response.chunk().await.unwrap().unwrap().contains(&b'<') {}
    let took = ms_since(start);
    response.text().await.unwrap();
    took
}

async fn ages(client: &Client, epoch: Instant) -> Runs {
    let (mut response, mut ages) = (open(client).await, Runs::default());
    while let Some(chunk) = response.chunk().await.unwrap() {
        let (now, text) = (ms_since(epoch), String::from_utf8_lossy(&chunk));
        let sent =
            text.split('<').skip(1).filter_map(|rest| rest.split_once('>')?.0.parse::<f64>().ok());
        ages.0.extend(sent.map(|sent| now - sent));
    }
    assert!(ages.0.len() > PIECES as usize * 9 / 10);
    ages
}
