use std::{convert::Infallible, time::Duration};

use axum::{Json, body::Body, response::IntoResponse};
use meterline_domain::LineKind;
use meterline_prompt_tools::Endpoint;
use meterline_router::{Gateway, Options, ToolRequest};
use meterline_store::AuditItem;
use meterline_tests::{App, Client, Fault, Reply, id};
use meterline_tool::Notes;
use reqwest::{Method, Response};
use serde_json::{Value, json};
use tokio::sync::mpsc;

use super::{CHAT, chat::wire, chunks, conversation, failure, sse, streamed, with_spare};

fn piece(text: &str) -> Value {
    json!({ "choices": [{ "index": 0, "delta": { "content": text } }] })
}

fn ending(counted: bool) -> Vec<Value> {
    let usage = counted.then(|| json!({ "prompt_tokens": 12, "completion_tokens": 3 }));
    let last = json!({ "choices": [{ "index": 0, "delta": {}, "finish_reason": "stop" }], "usage": usage });
    vec![last, json!("[DONE]")]
}

/// The provider's next reply, which the test writes as it goes.
struct Feed(mpsc::UnboundedSender<String>);

impl Feed {
    fn to(app: &App, first: &str) -> Self {
        let (sender, mut receiver) = mpsc::unbounded_channel();
        let events = futures::stream::poll_fn(move |cx| {
            receiver.poll_recv(cx).map(|e| e.map(Ok::<_, Infallible>))
        });
        let mut body = Some(Body::from_stream(events));
        app.provider.script(move |_| body.take().unwrap().into_response());
        let feed = Self(sender);
        feed.send(&[piece(first)]);
        feed
    }

    fn send(&self, events: &[Value]) {
        self.0.send(sse(events)).unwrap();
    }
}

async fn open(client: &Client) -> Response {
    client.request(Method::POST, CHAT).json(&streamed(conversation("auto"))).send().await.unwrap()
}

async fn read_until(response: &mut Response, mark: &str) -> String {
    let mut text = String::new();
    while !text.contains(mark) {
        text += &String::from_utf8_lossy(&response.chunk().await.unwrap().expect(&text));
    }
    text
}

async fn recorded(app: &App) -> AuditItem {
    for _ in 0..2_000 {
        if let Some(item) = app.calls("acme").await.pop() {
            return item;
        }
        tokio::time::sleep(Duration::from_millis(10)).await;
    }
    panic!("the call was never recorded");
}

/// The message that a client would put together from a finished stream.
fn assembled(reply: &Reply) -> Value {
    assert_eq!(reply.header("content-type"), Some("text/event-stream"));
    assert_eq!(reply.events().last(), Some(&"[DONE]"), "{:.2000}", reply.text);
    let (chunks, mut content, mut calls) = (chunks(reply), String::new(), Vec::<Value>::new());
    for delta in chunks.iter().map(|chunk| &chunk["choices"][0]["delta"]) {
        content += delta["content"].as_str().unwrap_or_default();
        for call in delta["tool_calls"].as_array().into_iter().flatten() {
            match calls.get_mut(call["index"].as_u64().unwrap() as usize) {
                Some(known) => {
                    let parts =
                        [&*known, call].map(|part| part["function"]["arguments"].as_str().unwrap());
                    known["function"]["arguments"] = parts.concat().into();
                }
                None => calls.push(
                    json!({ "id": call["id"], "type": call["type"], "function": call["function"] }),
                ),
            }
        }
    }
    let role = &chunks[0]["choices"][0]["delta"]["role"];
    json!({ "role": role, "content": content, "refusal": null, "tool_calls": calls })
}

#[tokio::test]
async fn a_stream_its_replay_and_a_buffered_one_match_the_whole_answer_and_its_cost() {
    let (app, wire) = (App::start().await, wire!("openai"));
    app.provider.script(move |sent| match sent.body["stream"] == true {
        true => sse(wire["events"].as_array().unwrap()).into_response(),
        false => Json(wire["whole"].clone()).into_response(),
    });
    let whole = app.client.post(CHAT, conversation("auto")).await.answer();
    let keyed = app.client.with("idempotency-key", "one");
    let buffered = app.client.at(&app.router(Options { buffered: true, ..app.options() }).await);

    for (client, charged) in [(&keyed, "0.11"), (&keyed, "0"), (&buffered, "0.11")] {
        let reply = client.post(CHAT, streamed(conversation("auto"))).await;
        assert_eq!(assembled(&reply), whole["choices"][0]["message"]);
        let [first, .., finish, usage] = &chunks(&reply)[..] else { panic!("{}", reply.text) };
        assert_eq!(finish["choices"][0]["finish_reason"], "tool_calls");
        assert_eq!(
            (&finish["cost_usd"], &finish["meter"]["charged"]),
            (&whole["cost_usd"], &json!(charged))
        );
        assert_eq!((&usage["usage"], &usage["choices"]), (&whole["usage"], &json!([])));
        assert_eq!(
            (&usage["id"], &usage["object"]),
            (&first["id"], &json!("chat.completion.chunk"))
        );
    }
    let replay = keyed.post(CHAT, conversation("auto")).await.answer();
    assert_eq!((&replay["choices"], app.provider.calls()), (&whole["choices"], 3));
    app.assert_balanced("acme").await;
}

#[tokio::test]
async fn pieces_arrive_as_they_come_and_a_silence_is_kept_alive() {
    let app = App::start().await;
    let feed = Feed::to(&app, "po");
    let mut response = open(&app.client).await;
    read_until(&mut response, r#""content":"po""#).await;
    read_until(&mut response, ": keep-alive").await;
    feed.send(&ending(true));
    read_until(&mut response, "[DONE]").await;
    assert_eq!(app.calls("acme").await[0].charged_usd, id("0.000018"));
}

#[tokio::test]
async fn the_final_chunk_is_not_sent_if_the_audit_item_cannot_be_written() {
    let app = App::start().await;
    Feed::to(&app, "pong").send(&ending(true));
    app.tap.inject(|request| meterline_tests::is_record(request).then_some(Fault::LoseRequest));
    let reply = app.client.post(CHAT, streamed(conversation("auto"))).await;
    assert_eq!(chunks(&reply).last().unwrap()["error"]["code"], "unavailable");
    assert!(!reply.text.contains("[DONE]") && !reply.text.contains(r#""finish_reason":"stop""#));
}

#[tokio::test]
async fn a_caller_who_hangs_up_is_charged_the_usage_or_a_marked_estimate() {
    for (counted, kind, charge) in
        [(true, LineKind::Measured, "0.000018"), (false, LineKind::Estimated, "0.000012")]
    {
        let app = App::start().await;
        let feed = Feed::to(&app, "ping");
        drop(open(&app.client).await);
        tokio::time::sleep(Duration::from_millis(50)).await;
        feed.send(&[piece("pong")]);
        feed.send(&ending(counted));
        let item = recorded(&app).await;
        assert_eq!((item.lines[0].kind, item.charged_usd), (kind, id(charge)));
    }
}

#[tokio::test]
async fn a_caller_who_hangs_up_before_a_whole_answer_is_charged() {
    let app = App::start().await;
    app.provider.delay(Duration::from_millis(300));
    tokio::select! {
        _ = app.client.post(CHAT, conversation("auto")) => panic!("it answered too soon"),
        () = app.provider.reached(1) => {}
    }
    assert_eq!(recorded(&app).await.charged_usd, id("0.000018"));
}

#[tokio::test]
async fn a_stream_that_the_provider_breaks_is_an_error_with_no_fallback_and_its_part_is_charged() {
    let (app, spare) = with_spare("").await;
    drop(Feed::to(&app, "half an ans"));
    let reply = app.client.post(CHAT, streamed(conversation("auto"))).await;
    let [half, error] = &chunks(&reply)[..] else { panic!("{}", reply.text) };
    assert_eq!(half["choices"][0]["delta"]["content"], "half an ans");
    assert_eq!((&error["error"]["code"], reply.events().len()), (&json!("provider_error"), 2));

    let item = recorded(&app).await;
    assert_eq!(
        (item.charged_usd, item.lines[0].kind, item.lines[0].tokens.output),
        (id("0.000014"), LineKind::Estimated, 3)
    );
    assert_eq!(spare.calls(), 0);
    app.assert_balanced("acme").await;
}

#[tokio::test]
async fn a_stream_falls_back_before_its_first_piece() {
    for accepted in [false, true] {
        let (app, spare) = with_spare("").await;
        app.provider.script(move |_| match accepted {
            true => sse(&[piece("")]).into_response(),
            false => failure(503, "busy"),
        });
        spare.script(|_| sse(&[vec![piece("pong")], ending(true)].concat()).into_response());
        let reply = app.client.post(CHAT, streamed(conversation("auto"))).await;
        assert_eq!(assembled(&reply)["content"], "pong");
        assert!(chunks(&reply).iter().all(|chunk| chunk["model"] == "large"));
    }
}

#[tokio::test]
async fn a_reader_who_stalls_still_gets_the_whole_answer() {
    let app = App::start().await;
    let feed = Feed::to(&app, "é");
    let response = open(&app.client).await;
    // More than the sockets between us can hold.
    let pieces: Vec<_> = (0..60_000).map(|n| format!("{n}é")).collect();
    feed.send(&pieces.iter().map(|text| piece(text)).collect::<Vec<_>>());
    feed.send(&ending(true));
    recorded(&app).await;

    let (headers, text) = (response.headers().clone(), response.text().await.unwrap());
    let reply = Reply { status: 200, headers, text, json: Value::Null };
    assert!(assembled(&reply)["content"] == format!("é{}", pieces.concat()));
}

#[tokio::test]
async fn reasoning_with_no_usage_is_estimated_the_same_streamed_or_not() {
    let app = App::start().await;
    let said = json!({ "reasoning_content": "Hmm ".repeat(100), "content": "pong" });
    app.provider.script(move |sent| match sent.body["stream"] == true {
        true => {
            let piece = json!({ "choices": [{ "delta": said }] });
            sse(&[vec![piece], ending(false)].concat()).into_response()
        }
        false => Json(json!({ "choices": [{ "message": said }] })).into_response(),
    });
    let whole = app.client.post(CHAT, conversation("auto")).await.answer();
    let stream = chunks(&app.client.post(CHAT, streamed(conversation("auto"))).await);
    assert_eq!(whole["usage"]["completion_tokens"], 101);
    assert_eq!(stream.last().unwrap()["usage"], whole["usage"]);
}

#[tokio::test]
async fn a_reader_who_never_quite_stalls_cannot_run_a_call_into_its_deadline() {
    let app = App::start().await;
    let (notes, mut listener) = Notes::channel();
    let feed = Feed::to(&app, "a");
    feed.send(&vec![piece("a"); 10_000]);
    feed.send(&ending(true));
    let gateway =
        Gateway::new(app.tap.store(), app.tools(app.tap.store()), app.clock.clone(), app.options());
    let mut session = gateway.sign_in(app.client.token(), "").await.unwrap();
    let request = ToolRequest {
        deadline: tokio::time::Instant::now() + Duration::from_secs(30),
        notes: notes.into(),
        ..ToolRequest::to_model(
            Endpoint::ALL[0],
            &Default::default(),
            conversation("auto").to_string().into(),
            4096,
        )
        .unwrap()
    };
    tokio::spawn(async move {
        while listener.recv().await.is_some() {
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    });
    let answer = gateway.call(&mut session, &request).await.unwrap();
    assert_eq!((answer.result.is_ok(), answer.charged), (true, id("0.000018")));
}

#[tokio::test]
async fn pieces_of_a_burst_reach_the_caller_in_order_though_the_provider_then_falls_silent() {
    let app = App::now("").await;
    let feed = Feed::to(&app, "w0 ");
    let mut response = open(&app.client).await;
    let mut text = read_until(&mut response, "w0 ").await;
    for burst in [1..3, 3..200, 200..201] {
        burst.clone().for_each(|n| feed.send(&[piece(&format!("w{n} "))]));
        text += &read_until(&mut response, &format!("w{} ", burst.end - 1)).await;
    }
    // The last pieces come with the end.
    (201..210).for_each(|n| feed.send(&[piece(&format!("w{n} "))]));
    feed.send(&ending(true));
    text += &response.text().await.unwrap();
    let places: Vec<_> = (0..210).map(|n| text.find(&format!("w{n} ")).expect(&text)).collect();
    assert!(places.is_sorted() && text.ends_with("data: [DONE]\n\n"), "{text}");
    assert_eq!(text.matches(r#""content":"w"#).count(), 210);
}
