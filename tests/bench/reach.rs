//! How the benchmark reaches a local host's data: directly, or as a stack whose store is far away.

use std::{
    path::PathBuf,
    process::Stdio,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{
    Router,
    body::Bytes,
    http::{HeaderMap, StatusCode},
    response::IntoResponse,
};
use meterline_clients::secrets::Secrets;
use meterline_domain::Clock;
use meterline_embedded::{Engine, Request, STACK};
use meterline_router::{Gateway, InProcess, Issuer, Options};
use meterline_tests::{
    AUDIENCE, Client, Dev, PROVIDER_SECRET, Tap, TestIssuer, described_stack, serve,
};
use serde_json::Value;

use crate::measure::{memory_mb, ms_since};

const ROUND_TRIP: Duration = Duration::from_millis(5);

pub struct Reach {
    pub data: PathBuf,
    pub client: Client,
    /// Signed in, as the console is.
    pub person: Client,
    /// The URL of the mock of AWS, if commands go through it.
    aws: Option<String>,
}

impl Reach {
    pub async fn near(dev: &Dev) -> Self {
        let token: Value = serde_json::from_str(&dev.run(&["token", "dev"]).await.1).unwrap();
        let person = dev.client.bearer(token["token"].as_str().unwrap());
        Self { data: dev.data.clone(), client: dev.client.clone(), person, aws: None }
    }

    /// A router in this process, and commands with `--stack`.
    pub async fn far(self) -> Self {
        let tap = Tap::new(Engine::open(&self.data.join("store.db")).unwrap());
        tap.delay(ROUND_TRIP);
        let (secrets, issuer) =
            (Secrets::new(async |_| Ok(PROVIDER_SECRET.into())), TestIssuer::start().await);
        let tools = Arc::new(InProcess::new(tap.store(), secrets, Clock::system(), false));
        let trusted = Issuer {
            url: issuer.server.url.clone(),
            audiences: vec![AUDIENCE.into()],
            ..Issuer::default()
        };
        let options = Options { issuer: Some(trusted), ..Options::default() };
        let url =
            serve(Gateway::new(tap.store(), tools, Clock::system(), options).into_app()).await;

        let outputs = described_stack(&[("Url", &url)]);
        let aws = Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
            let Some(target) = headers.get("x-amz-target") else { return outputs.into_response() };
            let reply = tap.deliver(Request::new(target.to_str().unwrap(), &body)).await.unwrap();
            (StatusCode::from_u16(reply.status).unwrap(), reply.body).into_response()
        });
        let aws = serve(aws.layer(axum::extract::DefaultBodyLimit::disable())).await;
        let client = self.client.at(&url);
        Self { person: client.bearer(&issuer.token("dev")), client, aws: Some(aws), ..self }
    }

    /// Its milliseconds, and its peak memory as last seen while it ran.
    pub async fn command(&self, line: &str) -> (f64, f64) {
        let mut command = Dev::command();
        command.args(line.split(' ')).current_dir(&self.data);
        match &self.aws {
            None => command.arg("--data").arg(&self.data),
            Some(aws) => command.args(["--stack", STACK]).envs([
                ("AWS_ENDPOINT_URL", aws.as_str()),
                ("AWS_REGION", "us-east-1"),
                ("AWS_ACCESS_KEY_ID", "dummy"),
                ("AWS_SECRET_ACCESS_KEY", "dummy"),
                ("METERLINE_KEY", self.client.token()),
            ]),
        };
        let (start, mut peak) = (Instant::now(), 0.0_f64);
        let child = command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
        let process = child.id().unwrap();
        let watch = async {
            loop {
                peak = peak.max(memory_mb(process, "VmHWM"));
                tokio::time::sleep(Duration::from_millis(2)).await;
            }
        };
        let output = tokio::select! { output = child.wait_with_output() => output.unwrap(), never = watch => never };
        // `check` exits with 1 or 2 for what it finds.
        let worst = if line.starts_with("check") { 2 } else { 0 };
        let passed = output.status.code().is_some_and(|code| code <= worst);
        assert!(passed, "{line}: {}", String::from_utf8_lossy(&output.stderr));
        (ms_since(start), peak)
    }
}
