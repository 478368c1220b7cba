package dev.hawser.internal.fabric;

/** A handle that a {@link Poller} can wait for. Close its watch before the handle itself. */
public interface Pollable extends Handle {}
