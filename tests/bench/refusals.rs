//! Input just past each limit of the model routes and of other servers' tools, sent to a `serve`
//! whose memory is capped.

use std::os::unix::fs::PermissionsExt;

use meterline_domain::limits::{
    ANSWER_BYTES, BODY_BYTES, JSON_DEPTH, JSON_VALUES, LARGE_BODY_BYTES,
};
use meterline_tests::{Reply, binary, call_message};
use reqwest::Method;
use serde_json::{Value, json};

use crate::{
    gateway::{Gateway, SERVE},
    measure::{figure, heading, memory_mb, wall_ms},
    upstream::Upstream,
};

const CAP_MB: usize = 512;

pub async fn run() {
    let (upstream, folder) = (Upstream::start().await, tempfile::tempdir().unwrap());
    let (capped, program) = (folder.path().join("capped"), binary("meterline"));
    let script = format!("#!/bin/sh\nulimit -d {}\nexec {program:?} \"$@\"", CAP_MB * 1024);
    std::fs::write(&capped, script).unwrap();
    std::fs::set_permissions(&capped, PermissionsExt::from_mode(0o700)).unwrap();

    heading(&[&format!("Refused under a cap of {CAP_MB} MB"), "Milliseconds", "Peak memory, MB"]);
    for (name, path, body, words) in inputs() {
        let gateway = Gateway::serve_from(SERVE, &capped, &upstream).await;
        let request = gateway.client.request(Method::POST, path).body(body);
        let took = wall_ms(async {
            let reply = Reply::to(request).await;
            assert!(
                !reply.is_answer() && reply.text.contains(words),
                "{name}: {:.300}",
                reply.text
            );
        });
        let (took, peak) = (took.await, memory_mb(gateway.processes[0], "VmHWM"));
        println!("| {name} | {} | {} |", figure(took), figure(peak));
        gateway.chat().await;
    }
}

/// Each has a name, a path, a body, and the words that must name its limit.
fn inputs() -> Vec<(&'static str, &'static str, String, &'static str)> {
    let (responses, embeddings) = ("/v1/responses", "/v1/embeddings");
    let input = |json: String| format!(r#"{{"model":"gpt-4o-mini","input":{json}}}"#);
    let zeros = |count: usize| input(format!("[{}0]", "0,".repeat(count - 1)));
    let nested = |depth: usize| input("[".repeat(depth) + &"]".repeat(depth));
    let vectors = |input: Value, dimensions: u32| {
        json!({ "model": "vectors", "input": input, "dimensions": dimensions }).to_string()
    };
    let stored = (0..2001).map(|n| json!({ "type": "item_reference", "id": format!("msg_{n}") }));
    let search = |bytes: usize| {
        call_message("tracker__search", json!({ "query": "a".repeat(bytes) })).to_string()
    };
    let translated = |zeros: usize| {
        let arguments = format!(r#"{{"a":[{}0]}}"#, "0,".repeat(zeros));
        let call =
            json!({ "type": "function_call", "call_id": "c", "name": "f", "arguments": arguments });
        json!({ "model": "claude-haiku-4-5", "input": [call] }).to_string()
    };
    let half = LARGE_BODY_BYTES / 2 - 100;
    vec![
        (
            "A model route's body of 32 MB and a byte",
            responses,
            " ".repeat(LARGE_BODY_BYTES + 1),
            "32 MB",
        ),
        ("Just over 100,000 JSON values", responses, zeros(JSON_VALUES), "100000"),
        ("32 MB of JSON values", responses, zeros(half), "100000"),
        (
            "3 MB of values in a translated call's arguments",
            responses,
            translated(1_500_000),
            "100000",
        ),
        ("JSON 65 deep", responses, nested(JSON_DEPTH), "64"),
        ("32 MB of nesting", responses, nested(half), "64"),
        ("2,001 stored items", responses, input(Value::from_iter(stored).to_string()), "2000"),
        ("2,049 inputs to embed", embeddings, vectors(vec!["a"; 2049].into(), 8), "2048"),
        ("32 MB of inputs to embed", embeddings, vectors(vec!["a"; half / 2].into(), 8), "100000"),
        ("8,193 dimensions", embeddings, vectors("a".into(), 8193), "8192"),
        ("Over 4 MB for another server's tool", "/mcp", search(BODY_BYTES), "4 MB"),
        ("Over 2 MB from another server's tool", "/mcp", search(ANSWER_BYTES), "2 MB"),
    ]
}
