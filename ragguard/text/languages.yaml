# What the checks know of languages other than English. Entries are in lower case, and a comma parts them.
#   code       its CLDR locale, from which the number words come
#   common     frequent words, or characters, by which the language is known
#   negations  a refusal holds one of these
#   refusals, referrals, courtesies   a clause that holds one declines, sends the customer elsewhere, or is polite
#   sources    what an answer calls its documents; after a refusal, a clause with one says only what they cover
#   turns      a new clause begins after these
#   units      the spellings of each unit, under its English name; `own` are left to suites in this language
#   scales     multipliers after a number
#   to         what joins the two ends of a range
german:
  code: de
  common: der, die, das, und, ist, nicht, sie, ich, ein, eine, mit, für, wie, kann, zu, wir, den, werden
  negations: nicht, keine, keinen, kein, nichts
  refusals: keine informationen, keine information, keine angaben, keine angabe, keine antwort, keine auskunft,
    keine hinweise, keine ahnung, keine passenden informationen, keine relevanten informationen, weiß nicht,
    weiß ich nicht, weiß ich leider nicht, weiß es nicht, weiß es leider nicht, weiß leider nicht, nicht beantworten,
    nicht sagen, nicht weiterhelfen, nicht helfen, nicht finden, nichts finden, nichts gefunden, nicht erwähnt,
    nicht angegeben, mir nicht sicher, mir nicht bekannt, nicht genügend informationen, nicht hervor
  referrals: wenden sie sich, wende dich, kontaktieren sie, kontaktiere, fragen sie
  courtesies: es tut mir leid, tut mir leid, entschuldigung, leider, vielen dank, danke, hallo, guten tag, für ihre frage,
    kann ich sonst noch helfen, für ihr verständnis
  sources: dokumente, dokument, unterlagen, kontext, quellen, sie behandeln nur, er behandelt nur
  turns: aber, jedoch, allerdings, sondern
  to: bis
  units:
    seconds: sekunde, sekunden
    minutes: minute, minuten
    hours: stunde, stunden
    days: tage, tagen, tages, kalendertage, kalendertagen, tägig, tägige, tägigen, tägiges
    business days: werktag, werktage, werktagen, arbeitstag, arbeitstage, arbeitstagen
    weeks: woche, wochen
    months: monat, monate, monaten, monats
    years: jahr, jahre, jahren, jahres
    percent: prozent
    euros: euro, €
    dollars: dollar
    francs: franken
  own: {days: tag}
  scales: {1000: tausend, 1000000: "million, millionen, mio", 1000000000: "milliarde, milliarden, mrd"}
french:
  code: fr
  common: le, les, des, est, et, vous, je, une, pour, pas, dans, du, sur, comment, nous, votre, au
  negations: pas, aucune, aucun, rien, impossible
  refusals: ne sais pas, pas d'information, pas d'informations, pas cette information, pas ces informations,
    pas de cette information, pas de ces informations, aucune information, aucune réponse, pas de réponse,
    pas la réponse, pas trouvé, rien trouvé, ne trouve pas, pas répondre, pas vous répondre, pas vous aider,
    pas en mesure de répondre, pas en mesure de vous répondre, impossible de répondre, ne mentionne pas,
    ne mentionnent pas, ne précise pas, ne précisent pas, pas mentionné, pas mentionnée, pas précisé, pas précisée,
    ne suis pas sûr, ne suis pas sûre, pas assez d'informations
  referrals: veuillez contacter, veuillez vous adresser, contactez, à contacter, de contacter, veuillez reformuler
  courtesies: je suis désolé, je suis désolée, désolé, désolée, malheureusement, merci, bonjour, pour votre question,
    de votre compréhension
  sources: documents, document, contexte, sources, ils ne traitent que, ils ne parlent que
  turns: mais, cependant, toutefois
  to: à
  units:
    seconds: seconde, secondes
    minutes: minute, minutes
    hours: heure, heures
    days: jour, jours, jours calendaires
    business days: jour ouvré, jours ouvrés, jour ouvrable, jours ouvrables
    weeks: semaine, semaines
    months: mois
    years: ans, année, années
    percent: pour cent, pourcent
    euros: euro, euros, €
    dollars: dollar, dollars
  own: {years: an}
  scales: {1000: mille, 1000000: "million, millions", 1000000000: "milliard, milliards"}
spanish:
  code: es
  common: el, los, las, y, es, una, con, puedo, cómo, del, su, qué, en, al, puede, está
  negations: no, ninguna
  refusals: no lo sé, no sé, no tengo información, no tengo esa información, no tengo esta información,
    no tengo suficiente información, no tengo datos, no tengo la respuesta, no dispongo de, no cuento con información,
    no hay información, ninguna información, no encontré, no he encontrado, no encuentro, no pude encontrar,
    no puedo encontrar, no puedo responder, no puedo ayudar, no puedo ayudarte, no puedo ayudarle, no se menciona,
    no menciona, no mencionan, no se especifica, no especifica, no contiene información, no contienen información,
    no estoy seguro, no estoy segura
  referrals: contacte, contacta, contactar, póngase en contacto, ponte en contacto, comuníquese
  courtesies: lo siento, lo lamento, lamentablemente, disculpe, disculpa, gracias, hola, por favor, por su pregunta,
    por tu pregunta
  sources: documentos, documento, contexto, fuentes, solo tratan de, solo hablan de
  turns: pero, sin embargo, aunque
  to: a, y
  units:
    seconds: segundo, segundos
    minutes: minuto, minutos
    hours: hora, horas
    days: día, días, días naturales
    business days: día hábil, días hábiles, día laborable, días laborables
    weeks: semana, semanas
    months: mes, meses
    years: año, años
    percent: por ciento
    euros: euro, euros, €
    dollars: dólar, dólares
    pesos: peso, pesos
  scales: {1000: mil, 1000000: "millón, millones"}
portuguese:
  code: pt
  common: os, não, uma, com, você, em, é, posso, do, da, ao, seu, sua, são, um, pode
  negations: não, nenhuma
  refusals: não sei, não tenho informação, não tenho informações, não tenho essa informação, não tenho esta informação,
    não tenho a resposta, não possuo informações, não disponho de, não há informação, não há informações,
    nenhuma informação, não encontrei, não consegui encontrar, não posso responder, não consigo responder,
    não posso ajudar, não menciona, não mencionam, não especifica, não é mencionado, não contém informações,
    não contêm informações, não tenho certeza
  referrals: entre em contato, entre em contacto, entrar em contato, contate, contacte
  courtesies: desculpe, sinto muito, lamento, infelizmente, obrigado, obrigada, olá, por favor, pela pergunta
  sources: documentos, documento, contexto, fontes
  turns: mas, porém, no entanto, contudo
  to: a
  units:
    seconds: segundo, segundos
    minutes: minuto, minutos
    hours: hora, horas
    days: dia, dias, dias corridos
    business days: dia útil, dias úteis
    weeks: semana, semanas
    months: mês, meses
    years: ano, anos
    percent: por cento
    euros: euro, euros, €
    dollars: dólar, dólares
    reais: reais
  scales: {1000: mil, 1000000: "milhão, milhões", 1000000000: "bilhão, bilhões"}
russian:
  code: ru
  common: и, в, не, на, что, как, с, по, для, вы, я, можно, это
  negations: не, нет, отсутствует, недостаточно
  refusals: не знаю, нет информации, нет такой информации, нет этой информации, нет данных, нет сведений, нет ответа,
    не нашёл, не нашел, не нашла, не найдено, не найдена, не удалось найти, не могу найти, не смог найти,
    не могу ответить, не могу помочь, не располагаю, не указано, не указана, не упоминается, не содержит информации,
    не содержат информации, информация отсутствует, отсутствует информация, недостаточно информации, не уверен
  referrals: обратитесь, обратиться в, свяжитесь, уточните
  courtesies: к сожалению, извините, простите, спасибо, здравствуйте, пожалуйста, за вопрос
  sources: документы, документах, документе, контекст, контексте, источники
  turns: но, однако, хотя
  to: до
  units:
    seconds: секунда, секунду, секунды, секунд
    minutes: минута, минуту, минуты, минут
    hours: час, часа, часов
    days: день, дня, дней, дням, днях, суток, сутки, календарных дней, календарных дня
    business days: рабочий день, рабочего дня, рабочих дня, рабочих дней
    weeks: неделя, неделю, недели, недель
    months: месяц, месяца, месяцев
    years: год, года, лет
    percent: процент, процента, процентов
    rubles: рубль, рубля, рублей, руб
    euros: евро
    dollars: доллар, доллара, долларов
  scales:
    1000: тысяча, тысячу, тысячи, тысяч, тыс
    1000000: миллион, миллиона, миллионов, млн
    1000000000: миллиард, миллиарда, миллиардов, млрд
chinese:
  code: zh
  common: 的, 是, 了, 我, 吗, 么, 请, 您, 们, 这, 为, 在
  negations: 不, 没, 无, 未, 沒, 無
  refusals: 不知道, 不清楚, 不确定, 无法回答, 無法回答, 不能回答, 无法确定, 无法提供相关, 无法找到, 没有找到, 沒有找到, 未找到,
    找不到, 没有相关信息, 没有相关的信息, 没有这方面的信息, 没有关于, 没有足够的信息, 没有提到, 没有提及, 未提及, 未提到
  referrals: 请联系, 请咨询, 建议您联系, 建议您咨询, 請聯繫
  courtesies: 很抱歉, 抱歉, 对不起, 不好意思, 谢谢, 您好, 你好
  sources: 文档, 文件, 资料, 上下文
  turns: 但是, 但, 不过, 然而
  to: 至, 到
  units:
    minutes: 分鐘
    hours: 小時, 個小時
    days: 日, 个自然日
    business days: 工作日, 個工作日, 个工作天, 個工作天
    weeks: 星期, 个星期, 個星期, 週
    months: 個月
    yuan: 块钱, 块
japanese:
  code: ja
  common: の, は, を, に, が, す, ま, で, か
  negations: ません, ない
  refusals: わかりません, 分かりません, わかりかね, 情報がありません, 情報はありません, 情報がございません, 情報はございません,
    見つかりません, 見当たりません, お答えできません, 回答できません, 答えられません, 記載されていません, 記載がありません,
    記載はありません, 情報は含まれていません, 情報が含まれていません, 情報を持っていません, 持ち合わせていません
  referrals: お問い合わせください, お問い合わせ下さい, ご連絡ください
  courtesies: 申し訳ありません, 申し訳ございません, すみません, 残念ながら, ありがとうございます, こんにちは
  sources: 文書, 資料, ドキュメント
  turns: しかし, ただし, が、, けど
  to: から, 〜
  units:
    minutes: 分間
    days: 日
    months: か月, カ月, ヵ月, ケ月, 箇月
    percent: パーセント
    dollars: ドル
    euros: ユーロ
korean:
  code: ko
  common: 는, 다, 니, 을, 를, 요, 에
  units: {minutes: 분, hours: 시간, days: 일, business days: 영업일, weeks: 주, months: 개월, years: 년, krw: 원}
