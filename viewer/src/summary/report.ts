// The parts of `weft report --format json` that the summary page shows.
import type { Place } from "../api";

export interface Evidence extends Place {
  role: string;
  remark: string | null;
}

export interface Finding extends Place {
  kind: string;
  title: string;
  advice: string;
  gain: string | null;
  is_upper_bound: boolean;
  object: string | null;
  evidence: Evidence[];
}

export interface Cause {
  cause: string;
  seconds: number;
  share: number;
}

export interface Hotspot extends Place {
  function: string;
  module: string;
  self_s: number;
  self_share: number | null;
}

export interface WaitRow extends Place {
  object: string;
  kind: string;
  lost_s: number | null;
  wait_s: number;
}

export interface Summary {
  program: string | null;
  command: string | null;
  elapsed_s: number;
  paused_s: number;
  cpus: number | null;
  threads: number;
  processes: number;
  cpu_s: number;
  ready_s: number | null;
  wait_s: number | null;
  wait_count: number | null;
  effective_cpus: number | null;
  workers: number | null;
  idle_threads: number | null;
  idle_wait_s: number | null;
  exit_status: number | null;
  signal: number | null;
  incomplete_stack_share: number | null;
  incomplete_stack_cause: string | null;
  core_time: Cause[] | null;
  findings: Finding[] | null;
  hotspots: Hotspot[];
  waits: WaitRow[];
  notes: string[];
}

export interface BusyLevel {
  cpus_busy: number | null;
  class: string;
  seconds: number;
  share: number;
}
