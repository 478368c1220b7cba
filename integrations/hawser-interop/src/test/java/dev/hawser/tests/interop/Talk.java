package dev.hawser.tests.interop;

import java.util.concurrent.CompletableFuture;

/** One connection's whole life on a foreign wire, as both applications see it, advanced without blocking. */
interface Talk {
    /** Lets an end's application do what it can now. */
    void step(boolean client);

    /** Has an end's application give up, and close all that it has. */
    void quit(boolean client, boolean abort);

    /** Returns the client's connect. */
    CompletableFuture<?> dialling();

    boolean isOver(boolean client);

    /** Checks what must hold however it ended, and returns whether everything arrived. */
    boolean verify();
}
