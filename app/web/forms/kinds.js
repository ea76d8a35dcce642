// Each kind of job, as the page offers it.

import { backtestFields } from "./backtest.js";
import { deepFields } from "./deep.js";
import { rcnnFields, sweepFields } from "./rcnn.js";

export const KINDS = {
  rcnn: {
    title: "Train a policy",
    pitch: "The strategy that best beats a benchmark, tested on years that it never saw.",
    fields: rcnnFields,
  },
  sweep: {
    title: "Compare settings",
    pitch: "A policy for each target and each cap on leverage, side by side.",
    fields: sweepFields,
  },
  deep_portfolio: {
    title: "Track an index",
    pitch: "A few stocks that follow or beat an index out of sample.",
    fields: deepFields,
    needsHistory: true,
  },
  backtest: {
    title: "Run a backtest",
    pitch: "Mixes, classical rules and your policies on history, after costs.",
    fields: backtestFields,
  },
};
