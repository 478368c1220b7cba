package dev.hawser.bench;

/** What a case's figures mean. */
enum Metric {
    /** The mean, since that is all that ibv_rc_pingpong reports. */
    ROUND_TRIP("us"),
    RATE("msg/s"),
    BANDWIDTH("MiB/s");

    final String unit;

    Metric(String unit) {
        this.unit = unit;
    }

    /** Returns the figure for a flow of messages, or of round trips. */
    double of(double perSecond, int size) {
        return switch (this) {
            case ROUND_TRIP -> 1e6 / perSecond;
            case RATE -> perSecond;
            case BANDWIDTH -> perSecond * size / (1 << 20);
        };
    }

    boolean lowerIsBetter() {
        return this == ROUND_TRIP;
    }
}
