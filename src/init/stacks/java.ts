import { nearestText } from '../project.js';
import { onceItExists, type StackSupport } from './recipe.js';

// Both tools fetch their test runner only when tests run, so setup runs them, whatever their result.
// Both come from the image, since a wrapper would download its own copy from outside the policy.

const JAVA = { tests: ['**/src/test/'], policy: ['maven'] };
const USUAL_RELEASE = 21;

const MAVEN = {
  ...JAVA,
  name: 'Java (Maven)',
  image: `maven:3-eclipse-temurin-${USUAL_RELEASE}`,
  setup: 'mvn --batch-mode --fail-never -Dmaven.test.failure.ignore test',
  checks: [
    {
      name: 'tests',
      // Without the flag, one module's failing test would keep those of every later module from running.
      run: 'mvn --batch-mode --offline --fail-at-end test',
      report: '**/surefire-reports/TEST-*.xml',
    },
  ],
};

export const maven: StackSupport = {
  recognise(project) {
    if (!project.has('pom.xml')) return undefined;
    const release = /<(?:maven\.compiler\.(?:release|target)|java\.version|release)>(\d+)</.exec(
      project.read('pom.xml'),
    );
    return {
      ...MAVEN,
      image: `maven:3-eclipse-temurin-${Math.max(USUAL_RELEASE, Number(release?.[1] ?? 0))}`,
    };
  },
  starter: {
    ...MAVEN,
    setup: onceItExists('pom.xml', MAVEN.setup),
    scaffold: 'a Maven project, with `pom.xml` in this folder and JUnit tests',
  },
  mentions: /\b(java|maven|pom\.xml)\b/gi,
};

const WRAPPER = 'gradle/wrapper/gradle-wrapper.properties';

const GRADLE = {
  ...JAVA,
  name: 'Java (Gradle)',
  image: 'gradle:8',
  setup: 'gradle --no-daemon --continue test || true',
  checks: [
    {
      name: 'tests',
      run: 'gradle --no-daemon --offline --continue test',
      report: '**/test-results/test/*.xml',
    },
  ],
};

export const gradle: StackSupport = {
  recognise(project) {
    if (!project.files.some((path) => /^(build|settings)\.gradle(\.kts)?$/.test(path))) return undefined;
    const wrapped = /gradle-(\d+\.\d+(?:\.\d+)?)-/.exec(nearestText(project, WRAPPER));
    return wrapped ? { ...GRADLE, image: `gradle:${wrapped[1]}` } : GRADLE;
  },
  starter: { ...GRADLE, scaffold: 'a Gradle project, with its build file in this folder and JUnit tests' },
  // "Java" counts for both tools, so naming Gradle once tips the balance.
  mentions: /\b(java|gradle|kotlin)\b/gi,
};
