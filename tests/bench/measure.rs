//! Reading time, CPU and memory, and summing up several runs.

use std::{fmt, fs, path::PathBuf, time::Instant};

pub const ROUNDS: usize = 5;
/// The kernel's `USER_HZ` is 100 on every Linux.
const TICK_MS: f64 = 10.0;

/// One figure from each run. It prints as the median, with the lowest and the highest.
#[derive(Clone, Default)]
pub struct Runs(pub Vec<f64>);

impl Runs {
    pub fn quantile(&self, share: f64) -> f64 {
        let mut sorted = self.0.clone();
        sorted.sort_by(f64::total_cmp);
        sorted[((sorted.len() - 1) as f64 * share).round() as usize]
    }

    pub fn median(&self) -> f64 {
        self.quantile(0.5)
    }

    /// Run by run, since neighbouring runs share the machine's mood.
    pub fn over(&self, other: &Self) -> Self {
        Self(self.0.iter().zip(&other.0).map(|(a, b)| a / b).collect())
    }
}

impl fmt::Display for Runs {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let [median, low, high] = [0.5, 0.0, 1.0].map(|share| figure(self.quantile(share)));
        write!(f, "{median} ({low}–{high})")
    }
}

/// To three significant digits.
pub fn figure(value: f64) -> String {
    let decimals = (2.0 - value.abs().max(0.001).log10().floor()).max(0.0) as usize;
    format!("{value:.decimals$}")
}

pub fn heading(columns: &[&str]) {
    println!("\n| {} |\n|{}", columns.join(" | "), " --- |".repeat(columns.len()));
}

/// `budget` is how many times better we must be.
pub fn row(measure: &str, ours: &Runs, peer: &str, theirs: &Runs, budget: Option<f64>) {
    let ratio = theirs.over(ours);
    let verdict = budget.map_or_else(String::new, |budget| {
        format!("{budget}, {}", if ratio.median() >= budget { "met" } else { "**missed**" })
    });
    println!("| {measure} | {ours} | {peer} {theirs} | {ratio} | {verdict} |");
}

pub fn ms_since(start: Instant) -> f64 {
    start.elapsed().as_secs_f64() * 1000.0
}

pub async fn wall_ms(work: impl Future) -> f64 {
    let start = Instant::now();
    work.await;
    ms_since(start)
}

/// User and system time of these processes. A thread's own count is exact but ends with it, and
/// the process's is rounded down to ticks, so the larger is nearer.
pub fn cpu_ms(processes: &[u32]) -> f64 {
    let of_process = |id: &u32| {
        let stat = fs::read_to_string(format!("/proc/{id}/stat")).unwrap();
        let fields = stat.rsplit(')').next().unwrap().split_whitespace();
        let ticks = fields.skip(11).take(4).map(|ticks| ticks.parse::<f64>().unwrap());
        (ticks.sum::<f64>() * TICK_MS).max(threads_cpu_ms(*id, |_| true))
    };
    processes.iter().map(of_process).sum()
}

/// The part of that which the embedded store's engine took.
pub fn store_cpu_ms(processes: &[u32]) -> f64 {
    processes.iter().map(|id| threads_cpu_ms(*id, |name| name == "store")).sum()
}

fn threads_cpu_ms(process: u32, is_counted: fn(&str) -> bool) -> f64 {
    let threads = fs::read_dir(format!("/proc/{process}/task")).unwrap().flatten();
    let nanoseconds = threads.filter_map(|thread| {
        let read = |file| fs::read_to_string(thread.path().join(file)).ok();
        read("comm").filter(|name| is_counted(name.trim()))?;
        read("schedstat")?.split(' ').next()?.parse::<f64>().ok()
    });
    nanoseconds.sum::<f64>() / 1e6
}

pub fn thread_cpu_ms() -> f64 {
    // The count is brought up to date when the thread leaves its core.
    std::thread::sleep(std::time::Duration::from_millis(1));
    let stat = fs::read_to_string("/proc/thread-self/schedstat").unwrap();
    stat.split(' ').next().unwrap().parse::<f64>().unwrap() / 1e6
}

/// `VmHWM` is the peak and `VmRSS` the present. It is 0 for a process that has ended.
pub fn memory_mb(process: u32, field: &str) -> f64 {
    let status = fs::read_to_string(format!("/proc/{process}/status")).unwrap_or_default();
    let line = status.lines().find(|line| line.starts_with(field));
    line.map_or(0.0, |line| {
        line.split_whitespace().nth(1).unwrap().parse::<f64>().unwrap() / 1024.0
    })
}

pub fn data(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("METERLINE_DATA").expect("tests/bench/run.sh sets this"))
        .join(path)
}

pub fn opinions() -> Vec<String> {
    let mut paths: Vec<_> = fs::read_dir(data("citations/opinions"))
        .unwrap()
        .map(|entry| entry.unwrap().path())
        .collect();
    paths.sort();
    paths.iter().map(|path| fs::read_to_string(path).unwrap()).collect()
}
