/**
 * Pools of buffers that grow on demand and shrink when idle, and the budget under which they are pinned. Any thread
 * may take a buffer and give it back; pinning and trimming happen on the pool's loop.
 */
@NullMarked
package dev.hawser.internal.memory;

import org.jspecify.annotations.NullMarked;
