/** Hawser's counters and ledger as Micrometer meters. */
@NullMarked
package dev.hawser.micrometer;

import org.jspecify.annotations.NullMarked;
