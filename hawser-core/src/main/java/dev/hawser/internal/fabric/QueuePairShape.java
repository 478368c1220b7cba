package dev.hawser.internal.fabric;

/**
 * The sizes asked of a queue pair. A receive has one scatter entry.
 *
 * @param inlineBytes the inline size; creation fails if the device offers less, and no query tells how much it offers
 */
public record QueuePairShape(int sendDepth, int receiveDepth, int sendEntries, int inlineBytes) {}
