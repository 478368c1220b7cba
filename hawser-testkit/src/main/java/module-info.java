/** Tools for testing Hawser and what is built on it. */
module dev.hawser.testkit {
    requires transitive dev.hawser;
    requires static transitive org.junit.jupiter.api;
    requires java.logging;

    exports dev.hawser.testkit;
}
