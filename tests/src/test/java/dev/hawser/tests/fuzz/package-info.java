/** Property tests of the codecs, and Jazzer targets for everything that parses a peer's bytes. */
package dev.hawser.tests.fuzz;
