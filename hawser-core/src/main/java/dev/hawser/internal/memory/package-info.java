/**
 * Pools of buffers that grow on demand and shrink when idle, the application's regions, and the budget under which
 * both are pinned. Any thread may take a buffer or use a region; pinning and trimming happen on the device's loop.
 */
@NullMarked
package dev.hawser.internal.memory;

import org.jspecify.annotations.NullMarked;
