<?xml version='1.0' encoding='UTF-8'?>
<newsMessage xmlns="http://iptc.org/std/nar/2006-10-01/">
  <header>
    <sent>2026-03-12T13:45:00+01:00</sent>
  </header>
  <itemSet>
    <newsItem guid="urn:newsml:example.org:20260101:260312-930-100005" xml:lang="de" version="1" standard="NewsML-G2" standardversion="2.23" conformance="power">
      <catalogRef href="http://www.iptc.org/std/catalog/catalog.IPTC-G2-Standards_32.xml"/>
      <catalogRef href="http://g2.dpa.com/catalog/catalog001.xml"/>
      <itemMeta>
        <itemClass qcode="ninat:text"/>
        <provider literal="example.org">
          <name>bildtext-Beispieldienst</name>
        </provider>
        <versionCreated>2026-03-12T13:45:00+01:00</versionCreated>
        <pubStatus qcode="stat:usable"/>
        <edNote role="dpaednoterole:dpacontacts" pubconstraint="dpapconstraint:nonpublic">Redaktion: Jo Beispiel, redaktion@example.org</edNote>
        <edNote role="dpaednoterole:editorialnote">Zu diesem Text finden Sie Bilder mit folgendem Titel im dpa Bildangebot:</edNote>
        <edNote role="dpaednoterole:editorialnote">Kurzfilmtage Falkenried</edNote>
      </itemMeta>
      <contentMeta>
        <keyword>Film</keyword>
        <keyword>Festival</keyword>
        <subject qcode="medtop:01000000"/>
        <subject type="dpatype:category" qcode="dpacat:ku"/>
        <headline>Kurzfilmtage suchen Filme in Schwarz-Weiß</headline>
        <dateline>Falkenried (bsp) - </dateline>
        <creditline>Beispieldienst</creditline>
      </contentMeta>
      <contentSet>
        <inlineXML contenttype="application/xhtml+xml">
          <html xmlns="http://www.w3.org/1999/xhtml">
            <head>
              <title>Kurzfilmtage suchen Filme in Schwarz-Weiß</title>
            </head>
            <body>
              <header>
                <h1>Kurzfilmtage suchen Filme in Schwarz-Weiß</h1>
              </header>
              <section class="main">
                <p><span class="dateline">Falkenried (bsp) - </span>Die Falkenrieder Kurzfilmtage lassen 2026 erstmals nur Filme in Schwarz-Weiß zum Wettbewerb zu. Kein Beitrag darf länger als zehn Minuten sein.</p>
                <p>Festivalleiterin Nele Aurich erwartet rund 200 Einsendungen. Der Hauptpreis ist mit 3.000 Euro dotiert.</p>
              </section>
            </body>
          </html>
        </inlineXML>
      </contentSet>
    </newsItem>
  </itemSet>
</newsMessage>
