package dev.hawser.cli;

import dev.hawser.internal.text.Addresses;
import dev.hawser.internal.text.PeerText;
import java.net.InetSocketAddress;

/** Writes to standard error, and erases the progress line before printing any other line. */
final class Terminal {
    // Java can only tell whether input and output are both terminals, so the launcher script tests each stream and sets
    // these properties.
    static final boolean ON_ERROR = Boolean.getBoolean("hawser.terminal.stderr");
    static final boolean ON_OUTPUT = Boolean.getBoolean("hawser.terminal.stdout");

    /** Begins the line from which a parent process reads the address. */
    static final String LISTENING = "listening on ";

    private static final String ERASE_LINE = "\r\033[K";
    private static boolean progressShown;

    private Terminal() {}

    /** Prints exactly one line, whatever a peer or an argument put into it. */
    static synchronized void say(String line) {
        eraseProgress();
        System.err.println(PeerText.printable(line));
    }

    static void listening(InetSocketAddress address) {
        say(LISTENING + Addresses.format(address));
    }

    static synchronized void showProgress(String line) {
        System.err.print(ERASE_LINE + line);
        progressShown = true;
    }

    static synchronized void eraseProgress() {
        if (progressShown) {
            System.err.print(ERASE_LINE);
            progressShown = false;
        }
    }
}
