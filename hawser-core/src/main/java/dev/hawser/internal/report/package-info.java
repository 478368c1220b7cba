/** What the engine tells its user: counters, failures and the outcomes of futures. */
@NullMarked
package dev.hawser.internal.report;

import org.jspecify.annotations.NullMarked;
