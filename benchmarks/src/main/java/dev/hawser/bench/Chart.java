package dev.hawser.bench;

import java.util.Locale;

/** Draws Hawser's speed as a multiple of each peer's, on a logarithmic scale, as SVG. */
final class Chart {
    private static final int WIDTH = 760;
    private static final int ROW = 20;
    private static final int TOP = 56;
    private static final int PARITY_X = 440;
    private static final int DOUBLING = 56;

    private Chart() {}

    static String of(Results results) {
        StringBuilder rows = new StringBuilder();
        int y = TOP;
        for (Comparison result : results.cases()) {
            for (Comparison.Against against : result.peers()) {
                double speed = result.lowerIsBetter()
                        ? 1 / against.ratio().median()
                        : against.ratio().median();
                int x = PARITY_X + (int) Math.round(DOUBLING * Math.clamp(Math.log(speed) / Math.log(2), -1, 4.5));
                rows.append(text(10, y, result.title()))
                        .append(text(190, y, against.peer().name()));
                rows.append("<rect x='%d' y='%d' width='%d' height='13' fill='%s'/>"
                        .formatted(
                                Math.min(x, PARITY_X),
                                y - 11,
                                Math.max(1, Math.abs(x - PARITY_X)),
                                speed >= 1 ? "#2a7f62" : "#c8553d"));
                rows.append(text(Math.max(x, PARITY_X) + 6, y, String.format(Locale.ROOT, "%.2f×", speed)))
                        .append('\n');
                y += ROW;
            }
        }
        return """
                <svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' font-family='sans-serif' font-size='12'>
                <rect width='100%%' height='100%%' fill='white'/>
                <text x='10' y='18' font-size='14' font-weight='bold'>Hawser's speed as a multiple of each peer's</text>
                %s
                %s<path d='M%d %dV%d' stroke='black'/>
                </svg>
                """.formatted(
                        WIDTH,
                        y,
                        text(10, 35, results.site().description() + ". The scale is logarithmic."),
                        rows,
                        PARITY_X,
                        TOP - 14,
                        y - 14);
    }

    private static String text(int x, int y, String words) {
        return "<text x='%d' y='%d'>%s</text>"
                .formatted(x, y, words.replace("&", "&amp;").replace("<", "&lt;"));
    }
}
