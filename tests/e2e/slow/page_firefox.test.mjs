// The page's main jobs in Firefox, which is driven through WebDriver BiDi.
process.env.PAGE_BROWSER = 'firefox';
for (const subject of ['numbers', 'targets', 'memory']) await import(`../page/page_${subject}.test.mjs`);
