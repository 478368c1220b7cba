package dev.hawser.internal.text;

/**
 * Makes text from a peer safe to show, so that it can neither forge a log line nor send control sequences to
 * a terminal.
 */
public final class PeerText {
    private PeerText() {}

    public static String printable(String text) {
        StringBuilder safe = new StringBuilder();
        text.codePoints()
                .forEach(c -> safe.appendCodePoint(
                        switch (Character.getType(c)) {
                            case Character.CONTROL,
                                    Character.FORMAT,
                                    Character.LINE_SEPARATOR,
                                    Character.PARAGRAPH_SEPARATOR,
                                    Character.SURROGATE -> '?';
                            default -> c;
                        }));
        return safe.toString();
    }
}
